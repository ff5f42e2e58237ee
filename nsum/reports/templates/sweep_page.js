// The reader's choices, the controls that change them, and drawing the page from them.
const everyEstimator = estimators.map((_, i) => i);
const state = {
  wanted: factors.map((factor) => factor.start),
  axes: [layout.axes[0] ?? -1, layout.axes[1] ?? -1],
  along: layout.along,
  metric: 0,
  shown: everyEstimator,
};
state.cell = through(state.wanted, [])[0];

const show = (id, ...children) => document.getElementById(id).replaceChildren(...children.flat());
const controls = [];

// A control is made once, so it keeps the focus; `current` says what it shows, or ABSENT to hide it.
function picker(id, title, labels, current, change) {
  const select = html("select", { id, onchange: () => { change(select.selectedIndex); draw(); } }, labels.map((label) => html("option", {}, label)));
  const label = html("label", {}, title, select);
  controls.push(() => { select.selectedIndex = current(); label.hidden = current() === ABSENT; });
  return label;
}

function moveTo(cell) {
  state.cell = cell;
  state.wanted = state.wanted.map((level, factor) => (levelOf(factor, cell) === ABSENT ? level : levelOf(factor, cell)));
}

function chooseCell(cell) {
  moveTo(cell);
  draw();
  document.querySelector(`#map [data-cell="${cell}"]`).focus({ preventScroll: true });
}

function estimatorPicker(estimator) {
  const toggle = () => { state.shown = everyEstimator.filter((one) => state.shown.includes(one) !== (one === estimator)); draw(); };
  const box = html("input", { type: "checkbox", onchange: toggle });
  controls.push(() => { box.checked = state.shown.includes(estimator); });
  return html("label", {}, box, swatch(estimators[estimator]), nameOf(estimator));
}

function makeControls() {
  const titles = factors.map((factor) => factor.title);
  show("pickers",
    factors.map((factor, i) => picker(`pick-${factor.name}`, factor.title, factor.labels, () => levelOf(i, state.cell), (level) => {
      state.wanted[i] = level;
      moveTo(nearest(state.wanted, i));
    })),
    picker("metric", "Metric", metrics.map((metric) => metric.title), () => state.metric, (metric) => { state.metric = metric; }));
  if (factors.length > 1) {
    show("map-pickers", ["across", "up"].map((way, axis) => picker(way, `Map, ${way}`, titles, () => state.axes[axis], (factor) => {
      if (state.axes[1 - axis] === factor) state.axes.reverse();
      state.axes[axis] = factor;
    })));
    show("curve-pickers", picker("along", "Against", titles, () => state.along, (factor) => { state.along = factor; }));
  }
  const button = (text, shown) => html("button", { type: "button", onclick: () => { state.shown = shown; draw(); } }, text);
  if (estimators.length > 1) {
    show("estimators", html("div", { class: "key" }, html("strong", {}, "Estimators"), button("All", everyEstimator), button("None", [])),
      layout.families.map((members) => html("div", { class: "key" }, members.map(estimatorPicker))));
  }
  document.getElementById("curves-section").hidden = !factors.length;
}

function drawCurves() {
  const { along, shown } = state;
  const cells = through(state.wanted, [along]).sort((one, other) => levelOf(along, one) - levelOf(along, other));
  show("curves-where", describe(state.cell, [along]));
  if (cells.length < 2) return show("curves", html("p", {}, `${factors[along].title} does not vary with these settings. Pick another factor.`));
  const groups = shown.length <= 9 ? [["", shown]] : layout.panels.map(([title, members]) => [title, members.filter((estimator) => shown.includes(estimator))]);
  const charts = [...new Set([state.metric, ...metrics.keys()])].map((metric) =>
    groups.filter(([, members]) => members.length).map(([title, members]) => lineChart(title, cells, along, metric, members, shown)));
  show("curves", (groups.length > 1 ? charts : [charts.flat()]).map((row) => html("div", { class: "panels" }, row)));
}

function draw() {
  controls.forEach((update) => update());
  const best = new Map(through(state.wanted, state.axes).map((cell) => [cell, leaders(cell, state.metric, state.shown)]));
  show("answer", answer(best, state));
  show("map", mapTable(best, state, chooseCell));
  show("map-key", mapKey(best));
  if (factors.length) drawCurves();
  show("cell-where", describe(state.cell));
  show("boxes", boxChart(state.cell, state.shown));
  show("ranking", rankingTable(state));
}

makeControls();
draw();
