// The table of winners, with its filter. The daemon does the filtering, as there may be very many.
import { get } from "./api.js";
import { badge, card, el, quiet, table, view } from "./dom.js";
import * as format from "./format.js";

const PAGE_ROWS = 25;
const TYPING_MS = 150;
const LONGEST_UNCHECKED_MS = 15000; // an import or a changed source comes with no job

// It outlives the page, so that the way back from a winner leads to the same rows.
const filter = { q: "", stale: false, offset: 0 };

/** This node only stores a winner whose device or op it lacks, and has no page for it. */
const name = (row) => row.absent ? format.spanText(row)
  : el("a", { href: format.winnerAddress(row) }, format.spanText(row));

const state = (row) => row.absent ? badge(`no such ${row.absent}`, "plain", `This node lacks the ${row.absent}, and only stores the winner`)
  : row.stale ? badge("stale", "warn", row.stale) : badge("fresh", "good");

const columns = [
  ["Problem", (row) => [name(row), el("span.sub", format.conditionsText(row))], "problem"],
  ...format.measuredColumns,
  ["Speed-up", (row) => el("span", { title: "over the kernel's default config" },
    format.ratio(row.speedup_vs_default)), "number"],
  ["State", (row) => [state(row), row.noisy && [" ", badge("noisy", "warn")]], "state"],
];

export function winnersCard() {
  const rows = view("div", draw);
  let asked = 0, loadedAt = 0, loadedFor, typing;

  async function load() {
    const mine = ++asked;
    const query = new URLSearchParams({ limit: PAGE_ROWS, offset: filter.offset });
    if (filter.q) query.set("q", filter.q);
    if (filter.stale) query.set("stale", true);
    const page = await get(`/winners?${query}`);
    if (mine === asked) rows.show(page, filter);
  }

  function change(fields) {
    Object.assign(filter, { offset: 0 }, fields);
    load().catch((error) => {
      rows.show({ failure: error.message }, filter);
      if (!(error.status < 429)) loadedFor = null; // The next refresh tries again.
    });
  }

  function draw({ winners, total, failure }, { q, stale, offset }) {
    if (failure) return el("p.failure", failure);
    if (total === 0) return quiet(q || stale ? "No winner matches the filter." : "Each problem that is tuned gets a row here.");
    const step = (label, to, disabled) => el("button", { disabled, onclick: () => change({ offset: to }) }, label);
    return [
      table(columns, winners),
      total > winners.length && el("div.pager",
        el("span.quiet", `${format.count(offset + 1)} to ${format.count(offset + winners.length)} of ${format.count(total)}`),
        step("Previous", Math.max(offset - PAGE_ROWS, 0), offset === 0),
        step("Next", offset + PAGE_ROWS, offset + PAGE_ROWS >= total)),
    ];
  }

  /** `progress` is anything that changes when a job may have found a winner. */
  async function refresh(progress) {
    if (String(progress) === loadedFor && Date.now() - loadedAt < LONGEST_UNCHECKED_MS) return;
    await load().catch((error) => (error.status === 400 ? rows.show({ failure: error.message }, filter) : Promise.reject(error)));
    [loadedFor, loadedAt] = [String(progress), Date.now()];
  }

  const search = el("input", { type: "search", name: "q", value: filter.q, maxLength: 200,
    ariaLabel: "Filter the winners", placeholder: "Filter: gemm f64 n=512" });
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(change, TYPING_MS, { q: search.value.trim() });
  };
  const stale = el("input", { type: "checkbox", name: "stale", checked: filter.stale,
    onchange: () => change({ stale: stale.checked }) });
  const node = card("winners", "Winners", [el("label.check", stale, "Stale only"), search], rows);
  return { node, refresh };
}
