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

// Each node goes as far left as its sources allow, then right until it is next to its first reader.
function layersOf({ nodes, edges }) {
  const depth = nodes.map(() => 0);
  for (const [from, to] of edges) depth[to] = Math.max(depth[to], depth[from] + 1);
  const latest = nodes.map(() => Infinity);
  for (const [from, to] of [...edges].reverse()) {
    if (latest[to] < Infinity && nodes[to].kind !== "kernel") depth[to] = latest[to];
    latest[from] = Math.min(latest[from], depth[to] - 1);
  }
  const layers = [];
  nodes.forEach((node, index) => {
    const moves = latest[index] < Infinity && node.kind !== "kernel";
    (layers[moves ? latest[index] : depth[index]] ??= []).push(index);
  });
  return layers.filter(Boolean);
}

function drawEdges(svg, boxes, edges) {
  const origin = svg.getBoundingClientRect();
  const curves = edges.map(([from, to]) => {
    const [a, b] = [boxes[from].getBoundingClientRect(), boxes[to].getBoundingClientRect()];
    const [x0, y0] = [a.right - origin.x, a.y + a.height / 2 - origin.y];
    const [x1, y1] = [b.left - origin.x, b.y + b.height / 2 - origin.y];
    return `M${x0} ${y0}C${x0 + 36} ${y0} ${x1 - 40} ${y1} ${x1} ${y1}m-6 -4l6 4l-6 4`;
  });
  svg.firstChild.setAttribute("d", curves.join(""));
}

function graphView(graph) {
  const boxes = graph.nodes.map(({ kind, name, lines }) =>
    element("div", `node ${kind}`, element("b", "", name), lines.map((line) => element("div", "", line))));
  const view = element("div", "graph");
  view.innerHTML = '<svg aria-hidden="true"><path/></svg>';
  for (const layer of layersOf(graph)) {
    view.append(element("div", "layer", layer.map((index) => boxes[index])));
  }
  redrawEdges = () => drawEdges(view.firstChild, boxes, graph.edges);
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
  const cost = ({ placement, microseconds }) =>
    `${placement} ${microseconds === undefined ? "is not possible" : timeText(microseconds)}`;
  return element("details", "", element("summary", "", rejected.map(cost).join(" · ")),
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
  const typical = kernel.typical_elements === kernel.elements
    ? "" : ` for a typical ${countText(kernel.typical_elements)}`;
  const facts = [
    kernel.setup && "runs only when what it reads has changed",
    `${countText(kernel.elements)} elements`,
    `${bytesText(kernel.bytes_moved)} moved`,
    kernel.microseconds > 0 && `predicted ${timeText(kernel.microseconds)}${typical}`,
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
  document.getElementById("costs").textContent = `Costs ${plan.costs}${card}`;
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
