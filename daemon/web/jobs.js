// Lists of jobs, and the page that has them all.
import { get, send } from "./api.js";
import { actionButton, badge, card, el, quiet, view } from "./dom.js";
import { count, jobLink, moment, plural, span, valueText } from "./format.js";

const PAGE_JOBS = 50;
const TONES = { queued: "plain", running: "busy", done: "good", cancelled: "warn", failed: "bad" };
const UNSHOWN_FIELDS = ["op", "suite", "wait"];

export const isActive = (job) => ["queued", "running"].includes(job.state);
export const stateBadge = (job) => badge(job.state, TONES[job.state]);
export const cancelButton = (id) => actionButton("Cancel", () => send("DELETE", `/jobs/${id}`));

function text(value) {
  if (typeof value !== "object" || value === null) return valueText(value);
  if (Array.isArray(value)) return value.map(text).join(",");
  if ("from" in value && !value.step && (value.times ?? 2) === 2) return `${value.from}..${value.to}`;
  return `{${Object.entries(value).map(([name, each]) => `${name}=${text(each)}`).join(" ")}}`;
}

export function requestText({ request }) {
  const fields = Object.entries(request ?? {})
    .filter(([name, value]) => value !== null && !UNSHOWN_FIELDS.includes(name))
    .map(([name, value]) => `${name}=${text(value)}`);
  return [request?.suite && `suite ${request.suite}`, request?.op, ...fields].filter(Boolean).join(" ");
}

export function progressText({ progress: { problems_done, problems, trials } }) {
  return `${count(problems_done)} of ${plural(problems, "problem")}, ${plural(trials, "trial")}`;
}

/** A job of one problem has no steps to count, so its bar only shows that it is at work. */
export function progressBar(job) {
  const { problems, problems_done } = job.progress;
  const steps = problems > 1 || job.state === "queued" ? { max: problems, value: problems_done } : {};
  return el("progress", { ariaLabel: `Job ${job.id}`, ...steps });
}

/** Its button stays the same node while the counts change, so that no click is lost. */
function jobItem() {
  const title = view("div.line", (job) => [
    jobLink(job.id), el("span.request", { title: requestText(job) }, requestText(job)), stateBadge(job)]);
  const progress = view("div.line", (job) => [
    el("span", progressText(job)),
    isActive(job)
      ? progressBar(job)
      : el("span.when", moment(job.created_at), job.started_at && `, ${span(job.started_at, job.finished_at)}`)]);
  const cancel = view("span", (id, active) => active && cancelButton(id));
  const node = el("li", title, el("div.line.quiet", progress, cancel));
  node.show = (job) => {
    title.show({ id: job.id, state: job.state, request: job.request });
    progress.show(job);
    cancel.show(job.id, isActive(job));
  };
  return node;
}

/** A node with `show(jobs)`. */
export function jobList() {
  const node = el("ul.jobs");
  let items = new Map();
  node.show = (jobs) => {
    const before = [...items.keys()].join();
    items = new Map(jobs.map(({ id }) => [id, items.get(id) ?? jobItem()]));
    for (const job of jobs) items.get(job.id).show(job);
    if ([...items.keys()].join() !== before) node.replaceChildren(...items.values());
  };
  return node;
}

export function jobsPage(query) {
  const fields = new URLSearchParams(query);
  const state = fields.get("state") ?? "";
  const tab = (name) =>
    el("a.tab", { href: name ? `#/jobs?state=${name}` : "#/jobs", ariaCurrent: name === state ? "page" : null },
      name || "all");
  const list = jobList();
  const foot = view("div", (empty, next) => [
    empty && quiet(`There are no ${state} jobs.`),
    next && el("p", el("a", { href: `#${next}` }, "Older jobs")),
  ]);
  fields.set("limit", PAGE_JOBS);
  document.title = "Jobs · hone";

  async function refresh() {
    const { jobs, next } = await get(`/jobs?${fields}`);
    list.show(jobs);
    foot.show(jobs.length === 0, next);
    return 2;
  }

  return { node: el("div.page", card("jobs", "Jobs", ["", ...Object.keys(TONES)].map(tab), list, foot)), refresh };
}
