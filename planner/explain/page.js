"use strict";

const plans = JSON.parse(document.getElementById("plans").textContent);
let redrawEdges;

// Children that are strings become text nodes, so users' names are never read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function bytesText(bytes) {
  const units = ["B", "KB", "MB", "GB", "TB"];
  let unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.length; unit++) bytes /= 1024;
  return `${Math.round(bytes * 10) / 10} ${units[unit]}`;
}

const countText = (count) => count.toLocaleString("en-US");

function timeText(microseconds) {
  const [amount, unit] = microseconds < 1000 ? [microseconds, "µs"] : [microseconds / 1000, "ms"];
  return `${Number(amount.toPrecision(3))} ${unit}`;
}

// A node stands just before its first reader or, if it has none, just after its last source.
function layersOf({ nodes, edges }) {
  const depth = nodes.map(() => 0);
  const isRead = new Set(edges.map(([from]) => from));
  for (const [from, to] of edges) depth[to] = Math.max(depth[to], depth[from] + 1);
  for (const index of isRead) depth[index] = Infinity;
  for (const [from, to] of [...edges].reverse()) depth[from] = Math.min(depth[from], depth[to] - 1);
  const layers = [];
  depth.forEach((layer, index) => (layers[layer] ??= []).push(index));
  return layers.filter(Boolean);
}

// Points are [along the flow, across it], whichever way the graph runs.
function drawEdges(svg, boxes, edges, downward) {
  const origin = svg.getBoundingClientRect();
  const oriented = (x, y) => (downward ? [y, x] : [x, y]);
  const point = (along, across) => oriented(along, across).join(" ");
  const sides = boxes.map((box) => {
    const { x, y, width, height } = box.getBoundingClientRect();
    const [start, side] = oriented(x - origin.x, y - origin.y);
    const [length, breadth] = oriented(width, height);
    return { start, end: start + length, middle: side + breadth / 2, far: side + breadth };
  });
  const bend = 20;
  const curve = (along0, across0, along1, across1) =>
    `C${point(along0 + bend, across0)} ${point(along1 - bend, across1)} ${point(along1, across1)}`;
  const paths = edges.map(([from, to], index) => {
    const [a, b] = [sides[from], sides[to]];
    const between = sides.filter(({ start, end }) => start > a.end && end < b.start);
    let route = curve(a.end, a.middle, b.start, b.middle);
    if (between.some(({ middle, far }) => Math.max(a.middle, b.middle) > 2 * middle - far)) {
      const lane = Math.max(...between.map(({ far }) => far)) + 8 + 4 * (index % 4);
      const first = Math.min(...between.map(({ start }) => start));
      const last = Math.max(...between.map(({ end }) => end));
      route = `${curve(a.end, a.middle, first, lane)}L${point(last, lane)}${curve(last, lane, b.start, b.middle)}`;
    }
    return `M${point(a.end, a.middle)}${route}m${point(-6, -4)}l${point(6, 4)}l${point(-6, 4)}`;
  });
  svg.firstChild.setAttribute("d", paths.join(""));
}

function graphView(graph) {
  const boxes = graph.nodes.map(({ kind, name, lines }) =>
    element("div", `node ${kind}`, element("b", "", name), lines.map((line) => element("div", "", line))));
  const layers = layersOf(graph);
  const downward = layers.length > 6;
  const view = element("div", downward ? "graph downward" : "graph");
  view.innerHTML = '<svg aria-hidden="true"><path/></svg>';
  for (const layer of layers) view.append(element("div", "layer", layer.map((index) => boxes[index])));
  redrawEdges = () => drawEdges(view.firstChild, boxes, graph.edges, downward);
  return element("div", "frame", view);
}

function segmentView({ name, kind, offset, bytes }, used) {
  const label = kind === "pointer" ? `→ ${name}` : name;
  const view = element("div", kind, label, name && element("small", "", `+${offset}`));
  view.title = `${label} (${kind}): ${bytesText(bytes)} at offset ${offset}`.trim();
  view.style.flex = `${(100 * bytes) / used} 1 0`;
  return view;
}

function byteMap(plan, kernel, space) {
  const used = kernel[`${space}_bytes`];
  const segments = [];
  let end = 0;
  for (const segment of kernel.layout[space]) {
    if (segment.offset > end) {
      segments.push({ name: "", kind: "padding", offset: end, bytes: segment.offset - end });
    }
    segments.push(segment);
    end = segment.offset + segment.bytes;
  }
  const budget = `${bytesText(used)} of ${bytesText(plan.limits[`${space}_bytes`])}`;
  return element("div", `space ${space}`,
    element("div", "", space, element("small", "", budget)),
    element("div", "bytes", segments.map((segment) => segmentView(segment, used))));
}

function placesElsewhere(plan, value) {
  return plans.filter((other) => other !== plan).flatMap((other) => {
    const twins = other.values.filter(({ name, from }) => name === value.name && from === value.from);
    if (twins.some(({ placement }) => placement === value.placement)) return [];
    return [element("small", "", `${other.arch}: ${twins[0]?.placement ?? "not needed"}`)];
  });
}

function rejectedView(rejected) {
  if (rejected.length === 0) return null;
  const costs = rejected.filter(({ microseconds }) => microseconds !== undefined)
    .map(({ placement, microseconds }) => `${placement} ${timeText(microseconds)}`);
  return element("details", "", element("summary", "", costs.join(" · ") || "no other place is possible"),
    rejected.map(({ placement, reason }) => element("small", "", `not ${placement}: ${reason}`)));
}

function valuesTable(plan, values) {
  if (values.length === 0) return null;
  const headings = ["Value", "Op", "Size", "Place", "Why, and the kernel's time in other places"];
  const rows = values.map((value) => {
    const place = value.placement + (value.offset === undefined ? "" : ` +${value.offset}`);
    return element("tr", "",
      element("td", "", element("b", "", value.name), value.from && element("small", "", `= ${value.from}`)),
      element("td", "", value.op),
      element("td", "", bytesText(value.bytes)),
      element("td", "", element("span", `place ${value.placement}`, place), placesElsewhere(plan, value)),
      element("td", "", value.reason, rejectedView(value.rejected)));
  });
  return element("table", "", element("tr", "", headings.map((text) => element("th", "", text))), rows);
}

function kernelView(plan, kernel) {
  const facts = [
    kernel.setup && "runs only when what it reads has changed",
    `${countText(kernel.elements)} elements`,
    `${bytesText(kernel.bytes_moved)} moved`,
    kernel.microseconds > 0 && `predicted ${timeText(kernel.microseconds)}`,
    kernel.registers && `${kernel.registers} registers`,
    kernel.spill_bytes > 0 && `${bytesText(kernel.spill_bytes)} spilled`,
  ];
  return element("section", "",
    element("h2", "", `Kernel ${kernel.name}`),
    element("p", "", facts.filter(Boolean).join(" · ")),
    Object.keys(kernel.layout).map((space) => byteMap(plan, kernel, space)),
    valuesTable(plan, plan.values.filter((value) => value.kernel === kernel.name)));
}

function show(plan) {
  document.title = `${plan.pipeline} on ${plan.arch}`;
  document.querySelector("h1").textContent = document.title;
  const card = plan.card && ` ${plan.costs === "measured" ? "on" : "for"} ${plan.card}`;
  const memory = plan.device_bytes > 0 ? `, in ${bytesText(plan.device_bytes)} of device memory` : "";
  document.getElementById("costs").textContent =
    `Costs ${plan.costs}${card}. A run is predicted to take ${timeText(plan.microseconds)}${memory}.`;
  buttons.forEach((button, index) => button.setAttribute("aria-pressed", plans[index] === plan));
  const hostTable = valuesTable(plan, plan.values.filter((value) => !value.kernel));
  document.querySelector("main").replaceChildren(element("div", "",
    plan.warnings.map((text) => element("p", "warning", text)),
    graphView(plan.graph),
    plan.kernels.map((kernel) => kernelView(plan, kernel)),
    hostTable && element("section", "", element("h2", "", "On the host"), hostTable),
    plan.notes.length > 0 && element("h2", "", "Notes"),
    plan.notes.map((text) => element("p", "", text))));
  redrawEdges();
}

const buttons = plans.map((plan) => {
  const button = element("button", "", plan.arch);
  button.addEventListener("click", () => show(plan));
  return button;
});
document.querySelector("nav").append(...buttons);
addEventListener("resize", () => redrawEdges());
show(plans.find(({ arch }) => `#${arch}` === location.hash) ?? plans[0]);
