// The map of the best estimators, the sentence that sums it up, and the ranking of one cell.
const nameOf = (estimator) => estimators[estimator].name;

// As its marker is hollow, the RoS form of an estimator is pale.
const shade = (estimator) => estimators[estimator].color + ({ "--": "66", ":": "b0" }[estimators[estimator].linestyle] ?? "");

function mapCell(cell, best, state, choose) {
  const stripes = best.map((estimator, i) => `${shade(estimator)} ${(100 * i) / best.length}% ${(100 * (i + 1)) / best.length}%`);
  const tie = best.length === 2 ? `\n= ${nameOf(best[1])}` : best.length > 2 ? `\n= ${best.length - 1} others` : "";
  const scores = best.map((estimator) => `${nameOf(estimator)} ${digits(score(cell, estimator, state.metric))}`);
  return html("button", {
    type: "button", "data-cell": cell, "aria-pressed": String(cell === state.cell), onclick: () => choose(cell),
    title: [describe(cell), ...scores].join("\n").trim(),
    style: best.length ? `background: linear-gradient(var(--stripes, 90deg), ${stripes.join(", ")})` : false,
  }, html("span", {}, best.length ? `${nameOf(best[0])}${tie}\n${digits(score(cell, best[0], state.metric), 2)}` : "no result"));
}

function mapTable(best, state, choose) {
  const [across, up] = state.axes, cells = [...best.keys()];
  const levels = (factor) => [...new Set(cells.map((cell) => levelOf(factor, cell)))].sort((a, b) => a - b);
  const columns = levels(across), rows = levels(up).reverse();
  const at = new Map(cells.map((cell) => [`${levelOf(across, cell)} ${levelOf(up, cell)}`, cell]));
  const title = (factor) => factors[factor]?.title ?? "";
  const entry = (cell) => html("td", {}, cell === undefined ? "" : mapCell(cell, best.get(cell), state, choose));
  // A label spans an odd number of columns and names the middle one.
  const every = Math.ceil(columns.length / 25) | 1, wide = columns.length > 12;
  const heads = columns.filter((_, i) => i % every === every >> 1);
  return html("table", { class: `${wide ? "wide" : ""} ${rows.length > 16 ? "tall" : ""}`, style: `--width: ${Math.floor(900 / columns.length) - 2}px` },
    rows.map((row, i) => html("tr", {},
      i ? [] : html("th", { rowspan: rows.length }, html("div", { class: "title up" }, title(up))),
      html("th", { scope: "row" }, labelOf(up, row)),
      columns.map((column) => entry(at.get(`${column} ${row}`))))),
    html("tr", {}, html("td", { colspan: 2 }), heads.map((column) => html("th", { scope: "col", colspan: every }, labelOf(across, column)))),
    html("tr", {}, html("td", { colspan: 2 }), html("th", { class: "title", colspan: columns.length }, title(across))));
}

// How many of the map's cells each estimator leads or ties in, the most first.
function tally(best) {
  const counts = new Map();
  for (const estimator of [...best.values()].flat()) counts.set(estimator, (counts.get(estimator) ?? 0) + 1);
  return [...counts].sort((one, other) => other[1] - one[1]);
}

function answer(best, state) {
  const counts = tally(best), what = metrics[state.metric].best;
  if (!state.shown.length) return "Pick at least one estimator.";
  if (!counts.length) return "No estimator has a result here.";
  if (state.shown.length === 1) return `${nameOf(counts[0][0])} is the only estimator shown, so there is nothing to rank it against.`;
  const list = (items) => new Intl.ListFormat("en-GB").format(items);
  const first = counts.filter(([, count]) => count === counts[0][1]).map(([estimator]) => nameOf(estimator));
  const names = html("strong", {}, list(first)), several = first.length > 1;
  if (best.size === 1) return [names, several ? ` tie for ${what}.` : ` has ${what}.`];
  const next = counts.slice(first.length, 3).map(([estimator, count]) => `${nameOf(estimator)} in ${count}`);
  const wins = [names, ` ${several ? "each have" : "has"} ${what}, alone or tied, in ${counts[0][1]} of the ${best.size} cells of this map`,
    next.length ? `; ${list(next)}.` : "."];
  const poor = [...best].filter(([cell, [leader]]) => metrics[state.metric].name === "rmsre" && leader >= 0 && score(cell, leader, state.metric) > layout.poor);
  if (poor.length) wins.push(" But ", html("strong", {}, `in ${poor.length} of the ${best.size} none is accurate`), `: every RMSRE is above ${layout.poor}.`);
  return poor.length ? wins : [...wins, ...steadiest([...best.keys()], counts[0][0], state)];
}

// Winning often can go with failing badly in between, as a median does on whole-number answers.
function steadiest(cells, winner, { metric, shown }) {
  const { ideal, title } = metrics[metric];
  const orders = new Map(cells.map((cell) => [cell, ranked(cell, metric, shown)]).filter(([, order]) => order.length));
  const distance = (value) => Math.abs(value - ideal);
  const worst = (estimator) => [...orders].map(([cell, order]) => (order.includes(estimator) ? score(cell, estimator, metric) : Infinity))
    .reduce((one, other) => (distance(other) > distance(one) ? other : one));
  const [safest, value] = shown.map((estimator) => [estimator, worst(estimator)]).reduce((one, other) => (distance(other[1]) < distance(one[1]) ? other : one));
  if (!Number.isFinite(value)) return [];
  const against = safest === winner || !Number.isFinite(worst(winner)) ? "" : `, against ${digits(worst(winner))} for ${nameOf(winner)}`;
  return [" ", html("strong", {}, nameOf(safest)), ` is the safest: in its worst cell, ${title.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase())} is ${digits(value)}${against}.`];
}

const mapKey = (best) => tally(best).map(([estimator]) => html("span", {}, html("i", { style: `background: ${shade(estimator)}` }), nameOf(estimator)));

function rankingTable({ cell, metric, shown }) {
  const order = ranked(cell, metric, shown), best = leaders(cell, metric, shown);
  const standing = (estimator) =>
    !order.includes(estimator) ? "not ranked" : !best.includes(estimator) ? "" : best.length > 1 ? "tied for best" : "best";
  const numeric = (tag, text) => html(tag, { class: "number" }, text);
  return html("table", {},
    html("tr", {}, html("th", {}, "Estimator"), metrics.map((one) => numeric("th", one.title)), numeric("th", "Undefined"), html("th", {}, `By ${metrics[metric].title}`)),
    [...new Set([...order, ...shown])].map((estimator) => html("tr", { class: best.includes(estimator) && "leader" },
      html("td", {}, swatch(estimators[estimator]), " ", nameOf(estimator)),
      metrics.map((_, i) => numeric("td", digits(score(cell, estimator, i)) + (margin(cell, estimator, i) >= 0 ? ` ± ${digits(margin(cell, estimator, i), 2)}` : ""))),
      numeric("td", `${digits(100 * number(cell, estimator, UNDEFINED), 2)}%`),
      html("td", {}, standing(estimator)))));
}
