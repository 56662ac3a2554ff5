// A winner's page: its figures, its ties, its history and its source.
import { address, get, getText, Refusal, startJob } from "./api.js";
import { actionButton, badge, card, el, figure, fill, quiet, table } from "./dom.js";
import * as format from "./format.js";

const title = (best) =>
  el("header.title",
    el("div", el("h1", `${format.problemText(best.problem)} `,
      best.stale ? badge("stale", "warn") : badge("fresh", "good"), best.noisy && [" ", badge("noisy", "warn")]),
      el("p.request", format.conditionsText(best))),
    el("div.actions", actionButton("Tune again", () => startJob(format.subjectFields(best)))));

const summary = (best) =>
  card("winner", format.kernel(best), format.config(best.config),
    el("div.figures",
      figure("Speed", format.speed(best), best.roofline && `${format.percent(best.roofline)} of the roofline`),
      figure("Time", format.duration(best.time_us), `${format.interval(best)}, ${format.plural(best.samples, "sample")}`),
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

function sourceCard(best, path, source) {
  if (source instanceof Refusal) return card("source", "Source", null, quiet(source.message));
  const name = `hone_${best.problem.op}.${best.device === "cpu" ? "c" : "cu"}`;
  return card("source", "Source", el("a.button.primary", { href: address(path), download: name }, `↓ ${name}`),
    best.library && quiet("A library has no source to export, so this is the best of the other kernels."),
    el("details", el("summary", `One file of ${format.plural(source.split("\n").length - 1, "line")}, which needs no hone header`),
      el("pre.tall", source)));
}

export function winnerPage(query) {
  const subject = new URLSearchParams(query);
  const node = el("div.page");

  async function refresh() {
    const best = await get(`/best?${subject}&exact=true`);
    const path = `/best/source?${subject}&exact=true`;
    const past = await get(`/best/history?${subject}`);
    // The first request for a file takes seconds, so the rest of the page does not wait for it.
    const waiting = card("source-to-come", "Source", null, quiet("The file is being built and checked."));
    if (node.isConnected) document.title = `${format.problemText(best.problem)} · hone`;
    fill(node, title(best), best.stale && el("p.notice.warn", `Since this was measured, ${best.stale}.`),
      summary(best), card("ties", "Ties", null, ties(best)), card("history", "History", null, history(past.history)),
      waiting);
    const source = await getText(path).catch((error) => (error instanceof Refusal ? error : Promise.reject(error)));
    waiting.replaceWith(sourceCard(best, path, source));
  }

  return { node, refresh };
}
