// The Explore tab's two drawings.
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// `points` are [slider value, similarity to the original, similarity to the pinned face].
function drawCurve(svg, { low, high, points, threshold, now }) {
  const x = (value) => 30 + 292 * (value - low) / (high - low), y = (score) => 112 - 106 * Math.max(score, 0);
  const text = (left, top, anchor, words) => shape("text", { x: left, y: top, "text-anchor": anchor }, words);
  const series = ["own", "pinned"].slice(0, now.length - 1).flatMap((kind, index) => [
    shape("polyline", { class: kind, points: points.map((point) => [x(point[0]), y(point[index + 1])]).join(" ") }),
    shape("circle", { class: kind, cx: x(now[0]), cy: y(now[index + 1]), r: 4 }),
  ]);
  svg.replaceChildren(
    shape("path", { class: "axis", d: `M${x(low)} ${y(1)}V${y(0)}H${x(high)}` }),
    shape("path", { class: "limit", d: `M${x(low)} ${y(threshold)}H${x(high)}` }),
    text(x(low) - 2, y(threshold) + 4, "end", threshold.toFixed(2)), text(x(high), y(threshold) - 4, "end", "match"),
    text(25, y(0), "end", "0"), text(25, y(1) + 6, "end", "1"), text(x(low), 126, "start", low), text(x(high), 126, "end", high),
    ...series,
  );
}

// Returns the function that draws an edit's path over the faces.
function drawMap(svg, { crowd, subjects, limit }, open) {
  const size = subjects.length > 300 ? 0.04 : 0.085;
  const dot = ({ seed, race, title, colour, at: [x, y] }) => Object.assign(
    shape("circle", { class: "face", cx: x, cy: -y, r: colour ? size : 0.05, fill: colour ?? "#88888866" }, shape("title", {}, `Person ${seed}${title ? `, ${title}` : ""}`)),
    { onclick: () => open(seed, race) },
  );
  const edit = shape("g", { id: "edit-path" });
  svg.replaceChildren(shape("circle", { class: "limit", r: limit }), ...crowd.map(dot), ...subjects.map(dot), edit);
  return (path) => {
    const points = path.map(([x, y]) => [x, -y]), reach = Math.max(limit, ...points.flat().map(Math.abs)) + 0.25;
    const [cx, cy] = points.at(-1);
    svg.setAttribute("viewBox", [-reach, -reach, 2 * reach, 2 * reach].join(" "));
    edit.replaceChildren(shape("polyline", { class: "own", points: points.join(" ") }), shape("circle", { class: "own", cx, cy, r: 0.14 }));
  };
}
