// A winner's page: its figures, its ties, its history and its source.
import { get, getText, Refusal, startJob } from "./api.js";
import { actionButton, badge, card, el, figure, fill, quiet, table, view } from "./dom.js";
import * as format from "./format.js";

const POLL_S = 5;

const title = (best) =>
  el("header.title",
    el("div", el("h1", `${format.spanText(best)} `,
      best.stale ? badge("stale", "warn") : badge("fresh", "good"), best.noisy && [" ", badge("noisy", "warn")]),
      el("p.request", format.conditionsText(best))),
    el("div.actions", actionButton("Tune again", () => startJob({ ...format.subjectFields(best), ...(best.span && { ...best.span, together: true }) }))));

const summary = (best) =>
  card("winner", format.kernel(best), format.config(best.config),
    el("div.figures",
      figure("Speed", format.speed(best), best.roofline && `${format.percent(best.roofline)} of the roofline`),
      figure(best.metric ? "Metric" : "Time", format.figure(best.time_us, format.metricOf(best)),
        `${format.interval(best)}, ${format.plural(best.samples, "sample")}`),
      figure("Speed-up", format.ratio(best.speedup_vs_default), "over the default config"),
      figure("Measured", format.moment(best.measured_at), best.job ? format.jobLink(best.job) : "imported")),
    el("dl", Object.entries({ ...best.measured_with, checks: best.checked }).filter(([, value]) => value)
      .map(([name, value]) => [el("dt", name), el("dd", String(value))])));

/** Of a tie with the winner's own kernel, only the knobs that differ. */
const setApart = (tie, best) => tie.kernel !== best.kernel ? tie
  : { ...tie, config: Object.fromEntries(Object.entries(tie.config).filter(([name, value]) => value !== best.config[name])) };

const ties = (best) => best.ties.length === 0
  ? quiet("No other candidate tied with it.")
  : [quiet("The play-off could not tell these from the winner. For its own kernel, only the knobs that differ are shown."),
    table([...format.measuredColumns, ["95% interval", format.interval, "number"]],
      best.ties.map((tie) => setApart(tie, best)))];

const history = (rows) => table([
  ["Measured", (row) => [format.moment(row.measured_at), el("span.sub", row.job ? format.jobLink(row.job) : "imported")], "problem"],
  ...format.measuredColumns,
  ["Gain", (row) => format.ratio(row.speedup_vs_previous), "number"],
  ["Why", (row) => row.reason, "reason"],
], rows);

/** The link saves the text that is shown, whatever has won since. */
function sourceCard(best, source, href) {
  // The build line at the top gives the file's name, with the ending of its language.
  const name = source.match(new RegExp(`\\bhone_${best.problem.op}\\.(c|cpp|cu|F|F90)\\b`))?.[0] ?? `hone_${best.problem.op}.c`;
  return card("source", "Source", el("a.button.primary", { href, download: name }, `↓ ${name}`),
    best.library && quiet("A library has no source to export, so this is the best of the other kernels."),
    el("details", el("summary", `One file of ${format.plural(source.split("\n").length - 1, "line")}, which needs no hone header`),
      el("pre.tall", source)));
}

const drawFigures = (best, past) => [
  title(best), best.stale && el("p.notice.warn", `Since this was measured, ${best.stale}.`),
  best.span && quiet(`Several configs share this span. These figures are of ${format.problemText(best.tuned_for)}; the job has them all.`),
  summary(best), !best.span && [card("ties", "Ties", null, ties(best)), card("history", "History", null, history(past))],
];

export function winnerPage(query) {
  // The page of a span has the figures of its greatest shape, and the source for all of it.
  const whole = new URLSearchParams(query);
  const span = Object.fromEntries([...whole].filter(([, value]) => value.includes("..")).map(([dim, ends]) => [dim, ends.split("..").map(Number)]));
  const isSpan = Object.keys(span).length > 0;
  if (!isSpan) whole.set("exact", true);
  const subject = new URLSearchParams([...whole].map(([name, value]) => [name, span[name]?.[1] ?? value]));
  const figures = view("div.page", drawFigures);
  const source = el("div");
  const node = el("div.page", figures, source);
  let sourceFor, saved; // `sourceFor` is the version whose source is shown, or on its way.

  /** The version changes whenever the exported file may: that is the best kernel's that is no library. */
  async function look() {
    const best = await get(`/best?${subject}`);
    if (isSpan) Object.assign(best, { span, tuned_for: best.tuned_for ?? best.problem });
    const own = !best.library || subject.has("kernel") ? best
      : (await get(`/best?${subject}&libraries=false`).catch((error) => (error instanceof Refusal ? {} : Promise.reject(error))));
    return { best, version: JSON.stringify([best.library, own.kernel, own.config, own.measured_at, own.stale]) };
  }

  /** The first request for a file takes seconds, so the rest of the page does not wait for it. */
  async function loadSource(best, version) {
    sourceFor = version;
    fill(source, card("source-to-come", "Source", null, quiet("The file is being built and checked.")));
    try {
      const text = await getText(`/best/source?${whole}`);
      if ((await look()).version !== version) throw new Error("Another has won meanwhile");
      if (sourceFor !== version) return;
      URL.revokeObjectURL(saved);
      saved = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
      fill(source, sourceCard(best, text, saved));
    } catch (error) {
      if (sourceFor !== version) return;
      if (error instanceof Refusal) fill(source, card("source", "Source", null, quiet(error.message)));
      if (!(error.status < 429)) sourceFor = null; // The next refresh tries again.
    }
  }

  async function refresh() {
    const { best, version } = await look();
    const past = await get(`/best/history?${new URLSearchParams(format.subjectFields(best))}`);
    if (node.isConnected) document.title = `${format.spanText(best)} · hone`;
    figures.show(best, past.history);
    if (version !== sourceFor) loadSource(best, version);
    return POLL_S;
  }

  return { node, refresh, close: () => URL.revokeObjectURL(saved) };
}
