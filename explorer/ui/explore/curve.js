// The similarity along one slider, as plain SVG that needs no library to be loaded first.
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
