// The trials that did not pass, with their messages.
import { badge, card, chooser, el, fill, quiet } from "./dom.js";
import { config, count, problemText } from "./format.js";

const STEP_ROWS = 20;

/** A compiler's first line is often only where it was; the one with the error says more. */
function gist(message) {
  const lines = message.split("\n");
  return lines.find((line) => /\berror\b/.test(line)) ?? lines[0];
}

function item(trial) {
  const message = trial.message ?? "";
  const head = el("div.line", badge(trial.status, trial.status === "skipped" ? "plain" : "bad"),
    el("span.name", trial.kernel), config(trial.config),
    el("span.quiet.when", `${problemText(trial.problem)} on ${trial.device}`));
  return el("li", head, gist(message) === message.trimEnd()
    ? el("p.message", message)
    : el("details", el("summary.message", gist(message)), el("pre", message)));
}

export function failuresCard(redraw) {
  const status = chooser("status", redraw);
  const list = el("ul.failures");
  const none = quiet();
  let limit = STEP_ROWS;
  let items = new Map(); // kept, so that a message that was opened stays open
  const more = el("button", { onclick: () => { limit += 5 * STEP_ROWS; redraw(); } }, "Show more");
  status.ariaLabel = "Status";

  function show(trials) {
    const unpassed = trials.filter((trial) => trial.status !== "ok");
    const having = (name) => unpassed.filter((trial) => (name === "failed" ? trial.status !== "skipped" : trial.status === name));
    const names = ["failed", ...new Set(unpassed.map((trial) => trial.status))];
    const chosen = having(status.offer(names.map((name) => [name, `${name} (${count(having(name).length)})`])));
    const before = [...items.keys()].join();
    items = new Map(chosen.slice(0, limit).map((trial) => [trial.id, items.get(trial.id) ?? item(trial)]));
    if ([...items.keys()].join() !== before) fill(list, [...items.values()]);
    status.hidden = unpassed.length === 0;
    none.textContent = unpassed.length ? `No trial has failed; ${count(unpassed.length)} skipped.` : "No trial has failed.";
    none.hidden = chosen.length > 0;
    more.hidden = chosen.length <= limit;
  }

  const node = card("failures", "Failed trials", status, list, none, more);
  return { node, show };
}
