// Line charts and box plots in SVG. Names only ever become text nodes and attribute values, never markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat());
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const MARKERS = {
  o: "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", s: "M-3-3h6v6h-6z", D: "M0-4 4 0 0 4-4 0z",
  "^": "M0-4 4 3H-4z", v: "M0 4 4-3H-4z", "<": "M-4 0 3 4V-4z", ">": "M4 0-3 4V-4z",
  P: "M-1-4h2v3h3v2H1v3h-2V1h-3v-2h3z", X: "M-2-4 0-2 2-4 4-2 2 0 4 2 2 4 0 2-2 4-4 2-2 0-4-2z",
  h: "M0-4 3.5-2v4L0 4-3.5 2v-4z",
};
const DASHES = { "-": "none", "--": "6 3", ":": "2 3" };

const marker = (style, x, y, ...children) =>
  svg("path", { d: MARKERS[style.marker], transform: `translate(${x} ${y})`, stroke: style.color, fill: style.markerfacecolor }, children);
const stroke = (style, points) =>
  svg("polyline", { points: points.join(" "), fill: "none", stroke: style.color, "stroke-width": 1.6, "stroke-dasharray": DASHES[style.linestyle] });
const swatch = (style) => svg("svg", { width: 26, height: 10, "aria-hidden": true }, stroke(style, [0, 5, 26, 5]), marker(style, 13, 5));
const rule = (x1, y1, x2, y2, colour = "#e4e7eb") => svg("line", { x1, y1, x2, y2, stroke: colour });
const caption = (text, x, y, anchor = "middle", more = {}) => svg("text", { x, y, "text-anchor": anchor, ...more }, text);
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function singleOut(name) {
  for (const node of document.querySelectorAll("[data-estimator]")) {
    node.classList.toggle("faded", name !== null && node.dataset.estimator !== name);
  }
}

const pointable = (style) => ({ "data-estimator": style.name, onmouseenter: () => singleOut(style.name), onmouseleave: () => singleOut(null) });

// "signed" is linear near 0 and logarithmic beyond: one huge bias would otherwise flatten all the others.
const TRANSFORMS = { linear: (x) => x, log: Math.log10, signed: (x) => Math.asinh(x / 0.05) };

function scale(kind, values, from, to) {
  const transform = TRANSFORMS[kind];
  const usable = values.filter((value) => Number.isFinite(transform(value)));
  let low = usable.reduce((a, b) => Math.min(a, b), usable[0] ?? 1);
  let high = usable.reduce((a, b) => Math.max(a, b), usable[0] ?? 1);
  if (high - low <= 1e-3 * Math.abs(high)) [low, high] = kind === "log" ? [low / 2, high * 2] : [low - 0.5, high + 0.5];
  const pad = 0.04 * (transform(high) - transform(low));
  const start = transform(low) - pad, span = transform(high) + pad - start;
  const share = (value) => (transform(kind === "log" ? Math.max(value, 0) : value) - start) / span;
  const place = (value) => from + (to - from) * Math.min(1, Math.max(0, share(value)));
  place.ticks = (gap) => {
    const inside = (ticks) => ticks.filter((tick) => share(tick) >= 0 && share(tick) <= 1);
    const powers = (first) => Array.from({ length: 10 - first }, (_, i) => 10 ** (first + i));
    const steps = (first) => [1, 5, 2].flatMap((step) => powers(first).map((power) => step * power));
    let ticks = inside(kind === "log" ? steps(-9) : [0, ...steps(-1).flatMap((step) => [step, -step])]);
    if (kind === "linear" || ticks.length < 3) {
      const step = steps(-9).sort((a, b) => a - b).find((one) => one >= (high - low) / 6);
      ticks = inside(Array.from({ length: 9 }, (_, i) => (Math.floor(low / step) + i) * step));
    }
    return spaced(ticks, place, () => gap);
  };
  return place;
}

// As many ticks as fit, the earlier ones first.
function spaced(ticks, place, room) {
  const kept = [];
  for (const tick of ticks) {
    if (kept.every((other) => Math.abs(place(other) - place(tick)) >= (room(other) + room(tick)) / 2)) kept.push(tick);
  }
  return kept;
}

// Positions of a factor's levels: by value if they are numbers, and otherwise in turn.
function levelScale(factor, levels, from, to) {
  const numbers = levels.map((level) => factors[factor].numbers?.[level]);
  if (numbers.includes(undefined)) return (level) => from + ((to - from) * (levels.indexOf(level) + 0.5)) / levels.length;
  const place = scale(factors[factor].geometric ? "log" : "linear", numbers, from, to);
  return (level) => place(factors[factor].numbers[level]);
}

function lineChart(title, cells, factor, metric, shown, sharing) {
  const [left, right, top, bottom] = [58, 478, 26, 290];
  const levels = cells.map((cell) => levelOf(factor, cell));
  const x = levelScale(factor, levels, left, right);
  const { logarithmic, ideal, name } = metrics[metric];
  const values = cells.flatMap((cell) => sharing.map((estimator) => score(cell, estimator, metric)));
  const y = scale(logarithmic ? "log" : name === "nb" ? "signed" : "linear", [...values, ideal], bottom, top);
  const label = (level) => shortened(labelOf(factor, level), 20);
  const chart = svg("svg", { class: "chart", viewBox: "0 0 488 334", role: "img", "aria-label": `${metrics[metric].title}, ${title}` },
    y.ticks(20).flatMap((tick) => [rule(left, y(tick), right, y(tick)), caption(digits(tick, 4), left - 6, y(tick) + 4, "end")]),
    spaced(levels, x, (level) => 7 * label(level).length + 8).flatMap((level) => [rule(x(level), top, x(level), bottom), caption(label(level), x(level), bottom + 16)]),
    logarithmic ? [] : rule(left, y(ideal), right, y(ideal), "#555e68"),
    caption(title, left, 16, "start", { class: "title" }),
    caption(factors[factor].title, (left + right) / 2, bottom + 36),
    caption(metrics[metric].title, -(top + bottom) / 2, 12, "middle", { transform: "rotate(-90)" }));
  for (const estimator of shown) {
    const style = estimators[estimator], group = svg("g", pointable(style));
    const points = cells.map((cell, i) => ({ x: x(levels[i]), label: label(levels[i]), value: score(cell, estimator, metric), margin: margin(cell, estimator, metric) }));
    // A line breaks where its metric is undefined.
    const runs = [[]];
    for (const point of points) Number.isNaN(point.value) ? runs.push([]) : runs.at(-1).push(point);
    for (const run of runs.filter((one) => one.length)) {
      const edge = (side) => run.map((point) => [point.x, y(point.value + side * (point.margin || 0))]);
      group.append(svg("polygon", { points: [...edge(1), ...edge(-1).reverse()].join(" "), fill: style.color, stroke: style.color, opacity: 0.12 }), stroke(style, edge(0)));
      group.append(...run.filter((_, i) => i % Math.ceil(run.length / 25) === 0).map((point) =>
        marker(style, point.x, y(point.value), svg("title", {}, `${style.name} at ${point.label}: ${digits(point.value)} ± ${digits(point.margin, 2)}`))));
    }
    chart.append(group);
  }
  const key = shown.map((estimator) => html("span", pointable(estimators[estimator]), swatch(estimators[estimator]), estimators[estimator].name));
  return html("div", {}, chart, html("div", { class: "key" }, key));
}

function boxChart(cell, shown) {
  const [left, right, top, step] = [130, 960, 8, 21], bottom = top + step * shown.length;
  const x = scale("linear", [1, ...shown.flatMap((estimator) => quantiles(cell, estimator))], left, right);
  const chart = svg("svg", { class: "chart", viewBox: `0 0 980 ${bottom + 44}`, role: "img", "aria-label": "Box plots of the estimates" },
    x.ticks(50).flatMap((tick) => [rule(x(tick), top, x(tick), bottom), caption(digits(tick, 4), x(tick), bottom + 16)]),
    rule(x(1), top, x(1), bottom, "#555e68"),
    caption("Estimate ÷ true prevalence", (left + right) / 2, bottom + 36));
  shown.forEach((estimator, row) => {
    const style = estimators[estimator], middle = top + step * (row + 0.5), values = quantiles(cell, estimator);
    const [low, lower, median, upper, high] = values.map(x);
    chart.append(svg("g", pointable(style), caption(shortened(style.name, 18), left - 8, middle + 4, "end"),
      Number.isNaN(median) ? caption("no estimate", left + 8, middle + 4, "start") : [
        svg("title", {}, `${style.name}: ${values.map((value) => digits(value)).join(", ")}`),
        rule(low, middle, high, middle, style.color),
        svg("rect", { x: lower, y: middle - 7, width: upper - lower, height: 14, stroke: style.color, fill: style.markerfacecolor }),
        rule(median, middle - 9, median, middle + 9, "#1c2127")]));
  });
  return chart;
}
