// Which knob mattered: a heat map of one kernel's trials over any two of its knobs.
import { asOptions, card, chooser, el, field, quiet, view } from "./dom.js";
import { figure, pairs, plural, ratio, valueText } from "./format.js";
import { knobEffects } from "./knob_effects.js";

const MOST_VALUES = 32; // on an axis
const SHADES = 7;

const isTimed = (trial) => trial.status === "ok" && trial.time_us > 0;
const byValue = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(b));

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

/** Those that varied come first, the one with the greatest effect at the head. */
function rankedKnobs(trials) {
  const names = Object.keys(trials[0]?.config ?? {});
  const effects = knobEffects(trials.filter(isTimed), names);
  return names
    .map((name) => ({ name, effect: effects.get(name), varied: trials.some(({ config }) => config[name] !== trials[0].config[name]) }))
    .sort((a, b) => b.varied - a.varied || (b.effect ?? 0) - (a.effect ?? 0));
}

/** `trials` come fastest first, so a cell's first is its best, and a long axis keeps its best values. */
function grid(trials, across, down) {
  const all = [across, down].map((knob) => [...new Set(trials.map(({ config }) => config[knob]))]);
  const [xs, ys] = all.map((values) => values.slice(0, MOST_VALUES).sort(byValue));
  const cells = groupBy(trials, ({ config }) => JSON.stringify([config[across], config[down]]));
  const cell = (group) => group && { best: group[0], trials: group.length };
  return {
    across, down, xs, fastest: trials[0].time_us, cut: all.some((values) => values.length > MOST_VALUES),
    rows: ys.map((y) => ({ y, cells: xs.map((x) => cell(cells.get(JSON.stringify([x, y])))) })),
  };
}

/** Equal steps of log time, from the fastest to the slowest cell. */
function drawCell(cell, fastest, slowest, metric) {
  if (!cell) return el("td.untried", { title: "not tried" });
  const { best, trials } = cell;
  if (!isTimed(best)) return el("td.failed", { title: best.message ?? "" }, best.status.replace("_", " "));
  const shade = Math.round((SHADES - 1) * Math.log(best.time_us / fastest) / Math.log(slowest / fastest));
  const title = `${pairs(best.config)}\n${ratio(best.time_us / fastest)} the best time; ${plural(trials, "trial")}`;
  return el(`td.shade-${shade}${best.time_us === fastest ? ".fastest" : ""}`, { title }, figure(best.time_us, metric));
}

function drawMap(map, metric) {
  if (!map) return quiet("No kernel with knobs has been tried on this problem.");
  const { across, down, xs, rows, fastest, cut } = map;
  const times = rows.flatMap(({ cells }) => cells.filter((cell) => cell && isTimed(cell.best)).map(({ best }) => best.time_us));
  // A narrow range is not stretched over all the shades, which would paint noise as a difference.
  const slowest = Math.max(...times, fastest * 1.5);
  const heading = (scope, knob, value) => el("th", { scope }, knob && [el("span.quiet", `${knob}=`), valueText(value)]);
  return [
    el("div.scroll", el("table.heat",
      el("tr", down && el("td"), xs.map((x) => heading("col", across, x))),
      rows.map(({ y, cells }) =>
        el("tr", down && heading("row", down, y), cells.map((cell) => drawCell(cell, fastest, slowest, metric)))))),
    quiet("Each cell has the best time over the other knobs; an empty one was not tried.",
      cut && ` An axis shows its ${MOST_VALUES} best values.`),
  ];
}

const drawEffects = (knobs) => knobs.length > 0 && [
  el("h3", "Each knob's worst value against its best, all else being equal"),
  el("div.effects", knobs.map(({ name, effect }) =>
    el("label", { title: effect ? "" : "These trials cannot tell it from the other knobs" }, el("span.name", name),
      // Where no knob matters, noise must not fill a bar.
      el("progress", { value: Math.log(effect ?? 1), max: Math.log(Math.max(knobs[0].effect, 2)) }),
      el("span", ratio(effect))))),
];

export function knobsCard(redraw) {
  const [kernel, across, down] = ["kernel", "across", "down"].map((name) => chooser(name, redraw));
  const controls = el("div.controls", field("Kernel", kernel), field("Across", across), field("Down", down));
  const map = view("div", drawMap);
  const effects = view("div", drawEffects);

  function show(trials, metric) {
    const time = (trial) => (isTimed(trial) ? trial.time_us : Number.MAX_VALUE);
    const sorted = trials.filter(({ config }) => Object.keys(config).length > 0).sort((a, b) => time(a) - time(b));
    const kernels = groupBy(sorted, (trial) => trial.kernel);
    const most = [...kernels.keys()].sort((a, b) => kernels.get(b).length - kernels.get(a).length)[0];
    const own = kernels.get(kernel.offer(asOptions([...kernels.keys()].sort()), most)) ?? [];
    const knobs = rankedKnobs(own);
    const offer = (select, names) => select.offer(asOptions([...names].sort()), names[0]);
    const x = offer(across, knobs.map(({ name }) => name));
    const y = offer(down, knobs.map(({ name }) => name).filter((name) => name !== x));
    controls.hidden = own.length === 0;
    down.parentNode.hidden = !y;
    map.show(own.length ? grid(own, x, y) : null, metric);
    effects.show(knobs.filter(({ effect }) => effect !== undefined));
  }

  const node = card("knobs", "Knobs", controls, map, effects);
  return { node, show };
}
