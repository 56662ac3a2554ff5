// Which kernel wins where: each one's speed against the size of the problem, under the roofline.
import { startJob } from "./api.js";
import { actionButton, badge, card, chooser, el, quiet, view } from "./dom.js";
import * as format from "./format.js";
import { axis, colour, logAxis, plot, ticksAt } from "./plot.js";

const MEASURES = {
  gflops: { title: "GFLOP/s", label: format.number, bound: (row) => row.gflops / row.roofline },
  gbytes_per_s: { title: "GB/s", label: format.number, bound: (row) => row.gbytes_per_s / row.roofline },
  time_us: { title: "Time", label: format.duration, bound: (row) => row.time_us * row.roofline },
};

const pick = (object, keep) => Object.fromEntries(Object.entries(object).filter(([name]) => keep(name)));

/** Results that differ only in their shape, by a label that says what they share. */
function families(results, ops) {
  const found = new Map();
  for (const result of results.filter((each) => each.kernels.length > 0)) {
    const { problem } = result;
    const known = ops.find((op) => op.name === problem.op)?.dims;
    const isDim = (name) => (known ? name in known : typeof problem[name] === "number");
    const label = `${format.problemText(pick(problem, (name) => !isDim(name)))} on ${format.conditionsText(result)}`;
    if (!found.has(label)) found.set(label, []);
    found.get(label).push({ ...result, shape: pick(problem, isDim) });
  }
  return found;
}

/** As in the job's fits, a size is the geometric mean of the dims that vary. */
function sized(results) {
  const [{ shape: first }] = results;
  const dims = Object.keys(first).filter((dim) => results.some(({ shape }) => shape[dim] !== first[dim]));
  const size = ({ shape }) => Number(dims.reduce((all, dim) => all * shape[dim] ** (1 / dims.length), 1).toPrecision(12));
  const alike = results.every(({ shape }) => dims.every((dim) => shape[dim] === shape[dims[0]]));
  return {
    title: alike ? dims.join(" = ") : `geometric mean of ${dims.join(", ")}`,
    results: results.map((result) => ({ ...result, size: size(result) })).sort((a, b) => a.size - b.size),
  };
}

const seriesName = (result, row) =>
  `${row.kernel} ${format.pairs(pick(row.config, (knob) => result.by?.includes(knob)))}`.trim();

const sizeLabel = (size) =>
  size >= 2 ** 16 && Number.isInteger(Math.log2(size))
    ? `2${[...String(Math.log2(size))].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit]).join("")}`
    : format.count(Math.round(size));

const notes = (result, row) => [
  `${seriesName(result, row)}: ${format.speed(row)}, ${format.duration(row.time_us)}`,
  format.pairs(result.shape), format.pairs(row.config), result.noisy && `noisy: ${result.noisy_reason}`].filter(Boolean);

function rooflinePoints(results, key) {
  const { bound, label } = MEASURES[key];
  return results.filter(({ kernels }) => kernels[0].roofline).map(({ size, kernels: [row] }) =>
    ({ x: size, y: bound(row), notes: [`roofline: ${label(bound(row))}`] }));
}

const rooflineLook = () => ({
  label: "roofline", borderColor: colour("quiet"), backgroundColor: colour("quiet"),
  borderDash: [6, 4], borderWidth: 1.5, pointRadius: 0, pointStyle: "line" });

function lines({ title, results }, key, logarithmic, lookOf) {
  const series = new Map();
  const pointBackgroundColor = ({ raw, dataset }) => (raw?.noisy ? colour("card") : dataset.borderColor);
  for (const result of results)
    for (const row of result.kernels.filter((each) => each[key] > 0)) {
      const name = seriesName(result, row);
      if (!series.has(name))
        series.set(name, { label: name, data: [], borderWidth: 2, pointRadius: 4, pointBackgroundColor, ...lookOf(name) });
      series.get(name).data.push({ x: result.size, y: row[key], notes: notes(result, row), noisy: result.noisy });
    }
  const roof = rooflinePoints(results, key);
  const datasets = [...series.values(), ...(roof.length ? [{ ...rooflineLook(), data: roof }] : [])];
  const sizes = [...new Set(results.map(({ size }) => size))];
  const { title: unit, label } = MEASURES[key];
  return {
    type: "line", data: { datasets }, describe: ({ raw }) => raw.notes,
    scales: {
      x: { ...logAxis(title, sizeLabel, sizes), afterBuildTicks: ticksAt(sizes) },
      y: logarithmic
        ? logAxis(unit, label, datasets.flatMap(({ data }) => data.map(({ y }) => y)))
        : axis(unit, label, { beginAtZero: true }),
    },
  };
}

/** With one size there is no curve to draw. */
function bars({ results }, key, lookOf) {
  const rows = [
    ...rooflinePoints(results.slice(0, 1), key).map((point) =>
      ({ ...point, name: "roofline", paint: colour("faint") })),
    ...results.flatMap((result) => result.kernels.map((row) => {
      const name = seriesName(result, row);
      return { name, y: row[key], notes: notes(result, row), paint: lookOf(name).backgroundColor };
    })),
  ];
  return {
    type: "bar", indexAxis: "y", legend: false, height: 60 + 34 * rows.length, layout: { padding: { right: 48 } },
    describe: ({ dataIndex }) => rows[dataIndex].notes,
    data: {
      labels: rows.map(({ name }) => name),
      datasets: [{ data: rows.map(({ y }) => y), backgroundColor: rows.map(({ paint }) => paint),
        notes: rows.map(({ y }) => MEASURES[key].label(y)), maxBarThickness: 22, borderRadius: 3 }],
    },
    scales: { x: axis(MEASURES[key].title, MEASURES[key].label), y: axis("", null, { grid: { display: false } }) },
  };
}

/** Why the device's peaks should be measured, if they should. */
function roofFaultOf(results) {
  const shares = results.map(({ kernels }) => kernels[0].roofline);
  if (shares.every((share) => !share)) return "These problems have no roofline until the device's peaks are measured.";
  return shares.some((share) => share > 1.05) && "A kernel is above the roofline, so the device was busy when its peaks were measured.";
}

const drawFoot = (empty, active, roofFault, noise) => [
  empty && quiet(active ? "The chart appears when the first problem is done." : "No candidate passed."),
  noise && el("p.quiet", badge("noisy", "warn"), ` ${noise}.`),
  roofFault && el("p.quiet", roofFault, " ",
    actionButton("Measure the peaks (about a minute)", () => startJob({ suite: "roofline" }))),
];

export function throughputCard(lookOf, redraw) {
  const [family, measure, scale] = ["family", "measure", "scale"].map((name) => chooser(name, redraw));
  const chart = plot("Throughput against size, for each kernel");
  const foot = view("div", drawFoot);
  family.ariaLabel = "Problems";
  measure.ariaLabel = "Measure";
  scale.ariaLabel = "Scale";

  function show(results, ops, active) {
    const all = families(results, ops);
    const chosen = all.get(family.offer([...all.keys()].map((label) => [label, label])));
    family.hidden = measure.hidden = scale.hidden = chart.hidden = !chosen;
    if (!chosen) return foot.show(true, active);
    const group = sized(chosen);
    const [largest] = group.results.at(-1).kernels;
    const keys = Object.keys(MEASURES).filter((each) => largest[each] > 0);
    const key = measure.offer(keys.map((each) => [each, MEASURES[each].title]),
      format.isArithmetic(largest) ? "gflops" : keys.find((each) => each !== "gflops"));
    const logarithmic = scale.offer([["linear", "Linear"], ["log", "Log"]], key === "time_us" ? "log" : "linear") === "log";
    scale.hidden = group.results[0].size === group.results.at(-1).size;
    const noise = chosen.find(({ noisy }) => noisy)?.noisy_reason;
    foot.show(false, active, !active && roofFaultOf(chosen),
      noise && `${scale.hidden ? "These times" : "Hollow points"} are not to be trusted: ${noise}`);
    chart.draw(scale.hidden ? bars(group, key, lookOf) : lines(group, key, logarithmic, lookOf));
  }

  const node = card("throughput", "Throughput", [family, measure, scale], chart, foot);
  return { node, show, close: chart.close };
}
