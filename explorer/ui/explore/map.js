// The anomaly map: a face on hover, a click to open it, and a lasso that sends subjects to Review.
function anomalyMap(root, open) {
  const $ = (selector) => root.querySelector(selector), node = $("#anomaly-map"), tip = $("#map-tip");
  const { say, guarded } = noticesIn($("#map-message"));
  let name, path = [[0, 0]];

  function hover({ points: [{ customdata: { caption, seed, subject, age_group } }], event }) {
    const src = subject ? `review/${encodeURIComponent(name)}/pictures/${subject}/${age_group}/reference?at=${node.dataset.drawn}` : `explore/person/${seed}`;
    tip.replaceChildren(make("img", { src, alt: "" }), caption);
    tip.hidden = false;
    const top = Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4);
    Object.assign(tip.style, { left: `${Math.max(event.clientX - tip.offsetWidth - 14, 4)}px`, top: `${top}px` });
  }

  function click({ points: [{ customdata: { seed, subject, age_group } }] }) {
    enlarge(false);
    open(subject ? { seed, data_set: name, subject, age_group } : { seed });
  }

  function selected(selection) {
    if (!selection?.lassoPoints) return;
    const subjects = [...new Set(selection.points.map((point) => point.customdata.subject).filter(Boolean))];
    if (!subjects.length) return say("The lasso holds none of a data set's subjects, which are the coloured dots.");
    enlarge(false);
    sendToReview({ name, subjects, from: "the map" });
  }

  function enlarge(isLarge) {
    $("#map").classList.toggle("large", isLarge);
    $("#enlarge").textContent = isLarge ? "Close" : "Enlarge";
    tip.hidden = true;
  }

  // Shapes move without the dots being drawn again.
  function drawPath(points = path) {
    const [x, y] = (path = points).at(-1);
    if (node.layout && node.checkVisibility()) Plotly.relayout(node, { "shapes[1].path": `M${path.join("L")}`, "shapes[2].xanchor": x, "shapes[2].yanchor": y });
  }

  const load = guarded(newestOnly(async () => {
    const map = await ask("explore/map", { name: $("#data-set").value });
    name = map.name;
    $("#data-set").replaceChildren(...name ? map.names.map((each) => new Option(each, each, false, each === name)) : [new Option("no data set yet", "")]);
    const config = { scrollZoom: true, displayModeBar: true, modeBarButtons: [["lasso2d", "zoom2d", "pan2d", "resetScale2d"]] };
    await drawChart(node, map.figure, { hover, unhover: () => tip.hidden = true, click, selected }, config);
    node.dataset.drawn = Date.now();
    drawPath();
    say(map.note);
  }));

  $("#data-set").onchange = load;
  $("#enlarge").onclick = () => enlarge(!$("#map").classList.contains("large"));
  document.addEventListener("keydown", ({ key }) => key === "Escape" && enlarge(false));
  return { load, drawPath };
}
