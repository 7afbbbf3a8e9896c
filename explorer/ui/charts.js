// Draws a Plotly figure. Plotly is large, so it is fetched when the first one is due.
let plotlyLoaded;

async function drawChart(node, { data, layout }, handlers, config = {}) {
  await (plotlyLoaded ??= new Promise((onload, fail) => document.head.append(make("script", {
    src: `${location.origin}/plotly.js`, onload, onerror: () => { plotlyLoaded = null; fail(new LostServer()); },
  }))));
  node.redraw = async () => {
    // Plotly cannot measure a chart in a hidden tab, so that waits until it has a size.
    if (!node.checkVisibility()) return;
    node.redraw = () => node.checkVisibility() && Plotly.Plots.resize(node);
    await Plotly.react(node, data, layout, { displaylogo: false, displayModeBar: false, showTips: false, ...config });
    listenToChart(node, handlers);
  };
  (node.sizes ??= new ResizeObserver(() => node.redraw())).observe(node);
  await node.redraw();
}

function listenToChart(node, handlers) {
  for (const [name, handle] of Object.entries(handlers)) {
    node.removeAllListeners(`plotly_${name}`);
    node.on(`plotly_${name}`, handle);
  }
}

// Runs `charts.chart`. The chart lies beside `element`, whose content Gradio resets with every value.
function mountChart(element, trigger, props, watch) {
  const node = make("div", { className: "chart" });
  const handlers = {
    click: ({ points: [{ customdata }] }) => trigger("click", { pick: customdata }),
    relayout(changed) {
      const ends = [changed["shapes[0].x0"], changed["shapes[0].x1"]];
      if (ends[0] !== undefined) trigger("release", { x: (ends[0] + ends[1]) / 2 });
    },
  };
  const draw = newestOnly(async () => props.value && drawChart(node, JSON.parse(JSON.stringify(props.value)), handlers, { edits: { shapePosition: true } }));
  element.after(node);
  watch("value", draw);
  draw();
}
