// Chart.js, in the page's colours.
import { el, quiet } from "./dom.js";

const NO_CHARTS = "This chart needs Chart.js, which hone was built without.";
const SERIES_COLOURS = 10;
const POINT_STYLES = ["circle", "rectRot", "triangle", "rect"];

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** The look of the series with this number. Shapes tell them apart as well as colours do. */
export function look(index) {
  const paint = colour(`series-${index % SERIES_COLOURS}`);
  return { borderColor: paint, backgroundColor: paint, pointStyle: POINT_STYLES[index % POINT_STYLES.length] };
}

export const axis = (title, label, more) => ({
  title: { display: Boolean(title), text: title },
  ticks: { maxRotation: 0, autoSkipPadding: 12, ...(label && { callback: label }) },
  grid: { drawBorder: false, tickLength: 6, tickColor: "transparent" },
  ...more,
});

/** An axis with ticks at 1, 2 and 5 of each decade, or fewer, or more, to suit its range. */
export function logAxis(title, label, values) {
  const min = values.reduce((a, b) => Math.min(a, b)) / 1.15;
  const max = values.reduce((a, b) => Math.max(a, b)) * 1.15;
  const steps = max / min > 2000 ? [1] : max / min > 8 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
  const ticks = [];
  for (let power = Math.floor(Math.log10(min)); 10 ** power <= max; power++)
    ticks.push(...steps.map((step) => step * 10 ** power).filter((value) => value >= min && value <= max));
  return axis(title, label, { type: "logarithmic", min, max, afterBuildTicks: ticksAt(ticks) });
}

export const ticksAt = (values) => (scale) => (scale.ticks = values.map((value) => ({ value })));

/** Writes a series' `notes` at the ends of its bars. */
const barNotes = {
  id: "barNotes",
  afterDatasetDraw({ ctx, data }, { index, meta }) {
    ctx.save();
    Object.assign(ctx, { fillStyle: colour("text"), textBaseline: "middle", font: `12px ${Chart.defaults.font.family}` });
    data.datasets[index].notes?.forEach((note, i) => ctx.fillText(note, meta.data[i].x + 6, meta.data[i].y));
    ctx.restore();
  },
};

/** A node with `draw` and `close`. A series that the user has hidden stays hidden in a redraw. */
export function plot(description) {
  if (!window.Chart) return Object.assign(quiet(NO_CHARTS), { draw() {}, close() {} });
  const canvas = el("canvas", { role: "img", ariaLabel: description });
  const node = el("div.plot", canvas);
  const hidden = new Set();
  let chart, shown;

  function toggle(_, { text, datasetIndex }) {
    if (!hidden.delete(text)) hidden.add(text);
    chart.setDatasetVisibility(datasetIndex, !hidden.has(text));
    chart.update();
  }

  node.draw = ({ type, data, scales, describe, height = null, legend = true, ...options }) => {
    const key = JSON.stringify([type, data, scales]);
    if (key === shown) return;
    shown = key;
    node.style.minHeight = height && `${height}px`;
    Object.assign(Chart.defaults, { color: colour("quiet"), borderColor: colour("line") });
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    for (const series of data.datasets) series.hidden = hidden.has(series.label);
    const settings = {
      scales, animation: false, maintainAspectRatio: false,
      interaction: { mode: "nearest", intersect: false, axis: type === "bar" ? "y" : "xy" },
      plugins: {
        legend: { display: legend, position: "bottom", onClick: toggle,
          labels: { usePointStyle: true, boxWidth: 7, boxHeight: 7, padding: 14 } },
        tooltip: { displayColors: false, callbacks: { title: () => "", label: describe } },
      },
      ...options,
    };
    // In place if it can be, as a new chart would lose the tooltip under the pointer.
    if (chart?.config.type === type) return Object.assign(chart, { data, options: settings }).update();
    chart?.destroy();
    chart = new Chart(canvas, { type, data, options: settings, plugins: [barNotes] });
  };
  node.close = () => chart?.destroy();
  return node;
}
