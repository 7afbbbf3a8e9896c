// Draws a Plotly figure. Plotly is large, so it is fetched when the first one is due.
let plotlyLoaded;

async function drawChart(node, { data, layout }, handlers, config = {}) {
  await (plotlyLoaded ??= new Promise((onload, fail) => document.head.append(make("script", {
    src: `${location.origin}/plotly.js`, onload, onerror: () => { plotlyLoaded = null; fail(new LostServer()); },
  }))));
  const isNew = !node.layout;
  await Plotly.react(node, data, layout, { displaylogo: false, displayModeBar: false, showTips: false, ...config });
  if (isNew) new ResizeObserver(() => node.checkVisibility() && Plotly.Plots.resize(node)).observe(node);
  for (const [name, handle] of Object.entries(handlers)) {
    node.removeAllListeners(`plotly_${name}`);
    node.on(`plotly_${name}`, handle);
  }
}
