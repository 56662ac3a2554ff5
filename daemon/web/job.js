// A job's page. While the job runs, only its new trials are fetched.
import { address, get } from "./api.js";
import { comparisonCard } from "./comparison.js";
import { badge, card, chooser, el, figure, quiet, table, view } from "./dom.js";
import { failuresCard } from "./failures.js";
import * as format from "./format.js";
import { cancelButton, isActive, progressBar, requestText, stateBadge } from "./jobs.js";
import { knobsCard } from "./knobs.js";
import { look } from "./plot.js";
import { searchCard } from "./search.js";
import { spansCard } from "./spans.js";
import { throughputCard } from "./throughput.js";

const PAGE_TRIALS = 5000;
const MOST_TRIALS = 200000;
const REPORTS = [
  ["Results CSV", "format=csv&rows=results", "Each kernel's best, as this page shows it"],
  ["Google Benchmark", "format=gbench", "Each kernel's best, as this page shows it"],
  ["Trials CSV", "format=csv&rows=trials&partial=true", "Every candidate, with the search's rough time"],
  ["Trials T4", "format=t4&partial=true", "Every candidate, with the search's rough time"],
];

/** Appends those after the last one. */
async function fetchTrials(id, trials) {
  let link = `/jobs/${id}/trials?after=${trials.at(-1)?.id ?? 0}&limit=${PAGE_TRIALS}`;
  while (link && trials.length < MOST_TRIALS) {
    const page = await get(link);
    trials.push(...page.trials);
    link = page.next;
  }
  return trials;
}

const drawTitle = (job) => [
  el("div", el("h1", `Job ${job.id} `, stateBadge(job)), el("p.request", requestText(job))),
  el("div.actions", isActive(job) && cancelButton(job.id), REPORTS.map(([label, query, title]) =>
    el("a.button", { href: address(`/jobs/${job.id}/report?${query}`), download: "", title }, `↓ ${label}`))),
];

const drawSummary = (job, took, loaded) => [
  job.message && el("p.notice.bad", job.message),
  el("div.figures",
    figure("Problems", `${format.count(job.progress.problems_done)} of ${format.count(job.progress.problems)}`),
    figure("Trials", format.count(job.progress.trials)),
    figure("Time", took), figure("Sent", format.moment(job.created_at)), figure("Seed", String(job.seed))),
  isActive(job) && progressBar(job),
  !isActive(job) && loaded < job.progress.trials && quiet(loaded < MOST_TRIALS
    ? `${format.count(loaded)} of its trials are still stored.`
    : `The charts have the first ${format.count(loaded)} trials; the reports have them all.`),
];

/** A problem links to its winner only if the job stored one, and the op is still there to look it up by. */
function drawResults(results, stores, opNames) {
  const ofBest = ([heading, read, kind], i) =>
    [heading, ({ best, message }) => (best ? read(best) : [badge("none passed", "bad"), el("span.message", message)][i]), kind];
  const hasPage = ({ best, unfinished, problem }) => stores && best && !unfinished && opNames.includes(problem.op);
  const name = (result) => [
    hasPage(result) ? el("a", { href: format.winnerAddress(result) }, format.problemText(result.problem)) : format.problemText(result.problem),
    result.unfinished && [" ", badge("unfinished", "warn", "The job ended first, so no winner was stored")]];
  const roofline = results.some(({ best }) => best?.roofline)
    ? [["Of roofline", (best) => format.percent(best.roofline), "number"]] : [];
  return results.length === 0 ? quiet("No problem is done.") : table([
    ["Problem", (result) => [name(result), result.noisy && !result.unfinished && [" ", badge("noisy", "warn", result.noisy_reason)],
      el("span.sub", format.conditionsText(result))], "problem"],
    ...[...format.measuredColumns, ...roofline].map(ofBest),
  ], results);
}

/** [position, label] of each problem that has trials, in the order in which they were begun. */
function problemsOf(trials) {
  const firsts = new Map();
  for (const trial of trials) if (!firsts.has(trial.position)) firsts.set(trial.position, trial);
  return [...firsts].map(([position, { problem, device }]) => [position, `${format.problemText(problem)} on ${device}`]);
}

/** The daemon also takes a boolean as a text or a number. */
const stores = (job) => !/^(false|0)$/i.test(job.request?.store);

export function jobPage(id) {
  let job, ops, closed;
  let trials = [];
  const series = [];
  const lookOf = (name) => look(series.includes(name) ? series.indexOf(name) : series.push(name) - 1);
  const title = view("header.title", drawTitle);
  const summary = view("section.card", drawSummary);
  const results = view("div.tall", drawResults);
  const problem = chooser("problem", draw);
  const problemBar = el("label.bar", el("span", "The search of"), problem);
  const throughput = throughputCard(lookOf, draw);
  const spans = spansCard(draw);
  const search = searchCard(lookOf);
  const knobs = knobsCard(draw);
  const failures = failuresCard(draw);
  const comparison = comparisonCard();
  const ofTuning = el("div.page", spans.node, throughput.node, problemBar, el("div.pair", search.node, knobs.node));
  const node = el("div.page", { hidden: true }, title, summary, comparison, ofTuning,
    card("results", "Results", null, results), failures.node);

  function draw() {
    if (closed || !job) return;
    node.hidden = false;
    document.title = `Job ${id}: ${job.state} · hone`;
    title.show({ id, state: job.state, request: job.request });
    summary.show({ ...job, results: null, spans: null }, format.span(job.started_at, job.finished_at), trials.length);
    ofTuning.hidden = comparison.present(job, trials);
    spans.show(job.spans);
    throughput.show(job.results, ops, isActive(job));
    const problems = problemsOf(trials);
    const position = Number(problem.offer(problems, problems.at(-1)?.[0]));
    const own = trials.filter((trial) => trial.position === position);
    problemBar.hidden = problems.length === 0;
    const metric = format.metricOf(job.results[0]?.best) ?? format.metricOfOp(ops.find(({ name }) => name === own[0]?.problem.op));
    throughput.node.hidden = Boolean(metric);
    search.show(own, metric);
    knobs.show(own, metric);
    results.show(job.results, stores(job) && !job.spans, ops.map(({ name }) => name));
    failures.show(trials);
  }

  async function refresh() {
    const now = await get(`/jobs/${id}`);
    ops ??= (await get("/ops")).ops;
    // A play-off can fail a trial that had passed, so at the end they are all read again.
    trials = await fetchTrials(id, isActive(now) ? trials : []);
    job = now;
    draw();
    return isActive(job) && 1;
  }

  function close() {
    closed = true;
    spans.close();
    throughput.close();
    search.close();
  }

  return { node, refresh, close, repaint: draw };
}
