// The job of `hone compare`: how a new version of a function fared against the old one.
import { badge, el, figure, quiet, view } from "./dom.js";
import * as format from "./format.js";

/** The command names its two kernels after the op, with these endings. */
const ENDINGS = ["_old", "_new"];

/** The old time over the new, with its 95% interval. The play-off gives each one's time over the
 * faster one's, so the slower one's interval is that of the pair. */
function speedup(old, fresh) {
  if (!old.time_vs_best || !fresh.time_vs_best) return { ratio: old.time_us / fresh.time_us };
  const ends = fresh.time_vs_best === 1 ? old.ci_vs_best : fresh.ci_vs_best.map((end) => end && 1 / end).reverse();
  return { ratio: old.time_vs_best / fresh.time_vs_best, ends: ends.every(Boolean) && ends };
}

function drawTimes(old, fresh, noise) {
  const { ratio, ends } = speedup(old, fresh);
  const version = (label, measured) => figure(label, format.duration(measured.time_us), format.interval(measured));
  return [
    el("p", "The new version's results agree with the old one's."),
    el("div.figures",
      figure("Speed of the new over the old", format.ratio(ratio), ends && `95%: ${ends.map(format.ratio).join(" to ")}`),
      version("Old", old), version("New", fresh)),
    noise && quiet(badge("noisy", "warn"), ` ${noise}.`),
  ];
}

function draw(result, failures) {
  const [old, fresh] = ENDINGS.map((ending) => result?.kernels.find(({ kernel }) => kernel.endsWith(ending)));
  const failure = ({ kernel, status, message }) =>
    [el("p.failure", `The ${kernel.slice(-3)} version did not pass: ${status.replace("_", " ")}`), el("pre", message)];
  return [
    el("header", el("h2", "Comparison")),
    old && fresh && !result.unfinished ? drawTimes(old, fresh, result.noisy_reason)
      : failures.length > 0 ? failures.map(failure) : quiet("The two have not been timed against each other."),
  ];
}

/** A node with `present(job, trials)`, which returns whether the job is a comparison. */
export function comparisonCard() {
  const node = Object.assign(view("section.card", draw), { id: "comparison", hidden: true });
  node.present = (job, trials) => {
    const names = ENDINGS.map((ending) => job.request?.op + ending);
    const tried = [...trials, ...job.results.flatMap(({ kernels }) => kernels)];
    node.hidden = !(job.request?.store === false && job.progress.problems === 1 && tried.length > 0 &&
      tried.every(({ kernel }) => names.includes(kernel)));
    if (!node.hidden) node.show(job.results[0], trials.filter(({ status }) => status !== "ok"));
    return !node.hidden;
  };
  return node;
}
