// What programs call: the report of one `hone run`, and the problems that were asked for in vain.
import { get, startJob } from "./api.js";
import { actionButton, badge, card, el, figure, quiet, table, view } from "./dom.js";
import * as format from "./format.js";

const MOST_ROWS = 100;
const MOST_REPORT_BYTES = 64 << 20;

const seconds = (s) => format.duration(s * 1e6);
const sum = (rows, read) => rows.reduce((all, row) => all + read(row), 0);
const isAmount = (value) => Number.isFinite(value) && value >= 0;

async function readReport(file) {
  if (file.size > MOST_REPORT_BYTES) throw new Error(`it is larger than ${format.bytes(MOST_REPORT_BYTES)}`);
  const report = await new Response(file).json().catch(() => Promise.reject(new Error("it is not JSON")));
  if (!Array.isArray(report?.calls)) throw new Error('it has no list of "calls"');
  const isCall = (call) => typeof call?.routine === "string" && typeof call.served === "boolean" &&
    [call.m, call.n, call.k, call.count, call.seconds, call.speedup ?? 1].every(isAmount);
  const odd = report.calls.findIndex((call) => !isCall(call));
  if (odd >= 0) throw new Error(`call ${odd + 1} lacks its routine, dims, count, seconds or "served"`);
  const others = report.others ?? { count: 0, seconds: 0 };
  if (![others.count, others.seconds, report.elapsed_s ?? 0].every(isAmount))
    throw new Error('its "others" or "elapsed_s" are not numbers');
  return { ...report, others, name: file.name };
}

/** The report gives gemv a k of 1, and syrk an m that is its n. */
const callText = ({ routine, trans = "", m, n, k }) => [routine, trans, format.pairs(
  routine.endsWith("gemv") ? { m, n } : routine.endsWith("syrk") ? { n, k } : { m, n, k })].join(" ");

function drawReport(report, failure) {
  if (failure) return el("p.failure", { role: "alert" }, failure);
  if (!report)
    return [quiet("Open the file that this command writes. It is read here, and sent nowhere."),
      el("pre.command", "hone run --report calls.json -- PROGRAM")];
  const calls = [...report.calls].sort((a, b) => b.seconds - a.seconds);
  const total = sum([...calls, report.others], (call) => call.seconds);
  const served = calls.filter((call) => call.served);
  const share = (s) => (total > 0 ? s / total : 0);
  const unshown = sum([...calls.slice(MOST_ROWS), report.others], (call) => call.seconds);
  return [
    el("div.figures",
      report.elapsed_s > 0 && figure("The run", seconds(report.elapsed_s), report.name),
      figure("In BLAS calls", seconds(total), format.plural(sum([...calls, report.others], (call) => call.count), "call")),
      figure("Served by winners", format.percent(share(sum(served, (call) => call.seconds))), "of that time"),
      served.length > 0 && figure("Saved", seconds(sum(served, (call) => call.seconds * Math.max((call.speedup ?? 1) - 1, 0))), "going by the replays")),
    calls.length === 0 ? quiet("The program made no call that hone could see.") : table([
      ["Call", callText, "problem"],
      ["Count", (call) => format.count(call.count), "number"],
      ["Time", (call) => seconds(call.seconds), "number"],
      ["Share", (call) => [format.percent(share(call.seconds)), el("progress", { value: share(call.seconds) })], "number.share"],
      ["Winner's speed-up", (call) => format.ratio(call.speedup), "number"],
      ["State", (call) => (call.served ? badge("served", "good") : badge("passed on")), "state"],
    ], calls.slice(0, MOST_ROWS)),
    unshown > 0 && quiet(`Other shapes took ${seconds(unshown)}.`),
  ];
}

const drawMisses = (misses, total) => total === 0 ? quiet("No program has asked for a problem that is not tuned.") : [
  table([
    ["Problem", (miss) => [format.problemText(miss.problem), el("span.sub", format.conditionsText(miss))], "problem"],
    ["Asked", (miss) => format.count(miss.count), "number"],
    ["", (miss) => actionButton("Tune", () => startJob(miss.request)), "number"],
  ], misses),
  total > misses.length && quiet(`These are the commonest of ${format.count(total)}.`),
];

export function callsPage() {
  const report = view("div.page", drawReport);
  const misses = view("div", drawMisses);
  const file = el("input", { type: "file", name: "report", accept: ".json", ariaLabel: "A report of hone run" });
  file.onchange = () => {
    const [chosen] = file.files;
    if (chosen)
      readReport(chosen).then(report.show, (error) => report.show(null, `${chosen.name} is no report of hone run: ${error.message}.`));
  };
  // A program's next run may write the same file, and choosing it again must then count as a change.
  file.onclick = () => (file.value = "");
  report.show(null);
  document.title = "Calls · hone";

  async function refresh() {
    const all = (await get("/misses")).misses;
    misses.show(all.slice(0, MOST_ROWS), all.length);
    return 3;
  }

  return { node: el("div.page", card("calls", "A program's calls", file, report), card("misses", "Asked for, and not tuned", null, misses)), refresh };
}
