// The spans of a job: each one's speed across its shapes, by the config that its selector picks.
import { card, chooser, el, figure, quiet, table, view } from "./dom.js";
import * as format from "./format.js";
import { axis, logAxis, look, plot } from "./plot.js";

const nameOf = (report, index) => `${index + 1}. ${report.candidates[index].kernel}`;
const shapeText = ({ span }, problem) => format.pairs(Object.fromEntries(Object.keys(span).map((dim) => [dim, problem[dim]])));

const drawFacts = (report) => [
  el("div.figures",
    figure("Span", report.stored ? el("a", { href: format.winnerAddress(report) }, format.spanText(report)) : format.spanText(report),
      format.conditionsText(report)),
    figure("Expected loss", format.percent(report.expected_loss),
      `against the own winners of ${format.plural(report.shapes_tested, "other shape")}`),
    figure("Worst loss", format.percent(report.worst_loss), report.worst_shape && shapeText(report, report.worst_shape))),
  report.candidates.length === 0 ? quiet("No candidate passed.") : table([
    ["Kernel", (index) => nameOf(report, index), "kernel"],
    ["Config", (index) => format.config(report.candidates[index].config), "wide"],
    ["Timed shapes", (index) => format.count(report.timings.filter(({ candidate }) => candidate === index).length), "number"],
  ], [...report.candidates.keys()]),
];

/** A size is the geometric mean of the dims that vary. */
function scatter(report) {
  const dims = Object.keys(report.span).filter((dim) => report.span[dim][0] < report.span[dim][1]);
  const size = ({ problem }) => dims.reduce((all, dim) => all * problem[dim] ** (1 / dims.length), 1);
  const largest = report.timings.reduce((a, b) => (size(b) > size(a) ? b : a));
  const [key, unit] = format.isArithmetic(largest) ? ["gflops", "GFLOP/s"] : largest.gbytes_per_s ? ["gbytes_per_s", "GB/s"] : ["time_us", "Time"];
  const datasets = report.candidates.map((_, index) => ({
    label: nameOf(report, index), pointRadius: 4, borderWidth: 0, ...look(index),
    data: report.timings.filter(({ candidate }) => candidate === index).map((timing) => ({ x: size(timing), y: timing[key], timing })),
  }));
  return {
    type: "scatter", data: { datasets },
    describe: ({ raw: { timing } }) => [shapeText(report, timing.problem), `${format.speed(timing)}, ${format.duration(timing.time_us)}`],
    scales: {
      x: logAxis(dims.length > 1 ? `geometric mean of ${dims.join(", ")}` : dims[0], format.number, report.timings.map(size)),
      y: axis(unit, key === "time_us" ? format.duration : format.number, { beginAtZero: true }),
    },
  };
}

export function spansCard(redraw) {
  const choice = chooser("span", redraw);
  const chart = plot("Speed against size, for each config of the span");
  const facts = view("div", drawFacts);
  const node = card("spans", "Speed across the span", choice, chart, facts);
  choice.ariaLabel = "Span";

  function show(reports = []) {
    node.hidden = reports.length === 0;
    if (node.hidden) return;
    const report = reports[choice.offer(reports.map((each, index) => [index, `${format.spanText(each)} on ${each.device}`]))];
    choice.hidden = reports.length === 1;
    chart.hidden = report.timings.length === 0;
    facts.show(report);
    if (!chart.hidden) chart.draw(scatter(report));
  }

  return { node, show, close: chart.close };
}
