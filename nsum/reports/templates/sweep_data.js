// The sweep's numbers, and which cells the reader's choices lead to. Factors, metrics and estimators are indices.
const layout = JSON.parse(document.getElementById("layout").textContent);
const { factors, metrics, estimators } = layout;
const ABSENT = -1;

const stored = (() => {
  const text = atob(document.getElementById("numbers").textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new DataView(bytes.buffer);
})();

// An estimator's fields: each metric and its margin, the undefined share, five quantiles, each metric's rank.
const UNDEFINED = 2 * metrics.length, BOX = UNDEFINED + 1, RANK = BOX + 5, FIELDS = RANK + metrics.length;
const NUMBER_BYTES = 2 * FIELDS * estimators.length;
const TIE_BYTES = Math.ceil(estimators.length ** 2 / 8);
const CELL_BYTES = NUMBER_BYTES + metrics.length * TIE_BYTES;

function code(cell, estimator, field) {
  return stored.getInt16(cell * CELL_BYTES + 2 * (estimator * FIELDS + field), true);
}

function number(cell, estimator, field) {
  const value = code(cell, estimator, field);
  return value === -32768 ? NaN : Math.sign(value) * 2 ** (Math.abs(value) / 512 - 32);
}

const score = (cell, estimator, metric) => number(cell, estimator, 2 * metric);
const margin = (cell, estimator, metric) => number(cell, estimator, 2 * metric + 1);
const quantiles = (cell, estimator) => [0, 1, 2, 3, 4].map((i) => number(cell, estimator, BOX + i));

function tied(cell, metric, one, other) {
  const bit = one * estimators.length + other;
  return (stored.getUint8(cell * CELL_BYTES + NUMBER_BYTES + metric * TIE_BYTES + (bit >> 3)) >> (7 - (bit & 7))) & 1;
}

function ranked(cell, metric, among) {
  const rank = (estimator) => code(cell, estimator, RANK + metric);
  return among.filter((estimator) => rank(estimator) >= 0).sort((one, other) => rank(one) - rank(other));
}

function leaders(cell, metric, among) {
  const order = ranked(cell, metric, among);
  return order.filter((estimator) => tied(cell, metric, order[0], estimator));
}

const allCells = Array.from({ length: layout.cells }, (_, cell) => cell);
const fits = (cell, factor, level) => [level, ABSENT].includes(factors[factor].codes[cell]);
const levelOf = (factor, cell) => (factor < 0 ? 0 : factors[factor].codes[cell]);
const labelOf = (factor, level) => (factor < 0 ? "" : factors[factor].labels[level] ?? "n/a");

// The cells with the wanted level of every factor but `axes`. A cell that lacks a factor fits any level of it.
function through(wanted, axes) {
  return allCells.filter((cell) => wanted.every((level, factor) => axes.includes(factor) || fits(cell, factor, level)));
}

// A ragged design may lack the wanted cell. The nearest one with the new level keeps the earliest factors.
function nearest(wanted, changed) {
  let cells = allCells.filter((cell) => factors[changed].codes[cell] === wanted[changed]);
  wanted.forEach((level, factor) => {
    const keeping = (one) => cells.filter((cell) => fits(cell, factor, one));
    cells = [keeping(level), keeping(factors[factor].start), cells].find((found) => found.length);
  });
  return cells[0];
}

function describe(cell, without = []) {
  const shown = factors.filter((factor, i) => !without.includes(i) && factor.codes[cell] !== ABSENT);
  return shown.map((factor) => `${factor.title}: ${factor.labels[factor.codes[cell]]}`).join(" · ");
}

function digits(value, count = 3) {
  return Number.isNaN(value) ? "–" : String(Number(value.toPrecision(count))).replace("-", "−");
}
