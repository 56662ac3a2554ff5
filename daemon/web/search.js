// How the search of one problem went: every trial's time, and the best so far.
import { card, quiet } from "./dom.js";
import { count, figure, pairs } from "./format.js";
import { axis, colour, logAxis, plot } from "./plot.js";

const MOST_DOTS = 5000;

function datasets(points, last, lookOf) {
  const steps = [];
  for (const point of points) if (!(steps.at(-1)?.y <= point.y)) steps.push(point);
  steps.push({ ...steps.at(-1), x: last });
  const stride = Math.ceil(points.length / MOST_DOTS);
  const dots = (kernel) => ({
    label: kernel, type: "scatter", pointRadius: points.length > 300 ? 2.5 : 4, borderWidth: 0, ...lookOf(kernel),
    data: points.filter((point, i) => point.trial.kernel === kernel && i % stride === 0) });
  return [
    { label: "best so far", data: steps, stepped: true, borderWidth: 2, pointRadius: 0, pointStyle: "line",
      borderColor: colour("text"), backgroundColor: colour("text") },
    ...[...new Set(points.map(({ trial }) => trial.kernel))].map(dots),
  ];
}

export function searchCard(lookOf) {
  const chart = plot("The best time so far against the number of trials");
  const none = quiet("No candidate has been timed.");

  function show(trials, metric) {
    const label = (us) => figure(us, metric);
    const points = trials.map((trial, i) => ({ x: i + 1, y: trial.time_us, trial }))
      .filter(({ trial }) => trial.status === "ok" && trial.time_us > 0);
    chart.hidden = points.length === 0;
    none.hidden = !chart.hidden;
    if (chart.hidden) return;
    chart.draw({
      type: "line", data: { datasets: datasets(points, trials.length, lookOf) },
      describe: ({ raw: { trial } }) => [`${trial.kernel}: ${label(trial.time_us)}`, pairs(trial.config)],
      scales: {
        x: axis("Trial", (value) => (Number.isInteger(value) ? count(value) : null),
          { type: "linear", min: 0, max: trials.length + 1 }),
        y: logAxis(metric ? "Metric" : "Time", label, points.map(({ y }) => y)),
      },
    });
  }

  const node = card("search", "Best time so far", null, chart, none);
  return { node, show, close: chart.close };
}
