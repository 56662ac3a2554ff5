// The API's numbers and objects, as a person reads them.
import { address } from "./api.js";
import { badge, el } from "./dom.js";

const NONE = "–";
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const count = (value) => value.toLocaleString("en");
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const number = (value) =>
  value == null ? NONE : value >= 1000 ? count(Math.round(value)) : digits.format(value);
export const ratio = (value) => (value == null ? NONE : `${value.toFixed(2)}×`);
export const percent = (share) => (share == null ? NONE : `${Math.round(share * 100)}%`);

function scaled(value, step, units) {
  const power = Math.floor(Math.log(value * 1.0005) / Math.log(step));
  const index = Math.min(Math.max(power, 0), units.length - 1);
  return `${number(value / step ** index)}\u00a0${units[index]}`;
}

export const duration = (us) => (us == null ? NONE : scaled(us * 1000, 1000, ["ns", "µs", "ms", "s"]));

/** A program may be tuned for a figure that it prints. The daemon's times are then that metric
 * itself or, if the greatest is the best, a `product` over it. This gives null for real times. */
export const metricOf = (measured) =>
  measured?.metric == null ? null : { product: measured.metric === measured.time_us ? null : measured.metric * measured.time_us };

/** Gives what metricOf does, from the op, for a job that has no result yet. The API reports a maximized metric as a time of 10^6 over it. */
export const metricOfOp = (op) => (op?.maximize == null ? null : { product: op.maximize ? 1e6 : null });

export const figure = (us, metric) => (metric ? number(metric.product ? metric.product / us : us) : duration(us));

export const bytes = (value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

export function span(from, to) {
  if (!from) return NONE;
  const s = Math.max(((to ? new Date(to) : new Date()) - new Date(from)) / 1000, 0);
  if (s < 60) return `${s.toFixed(to && s < 10 ? 1 : 0)} s`;
  return s < 3600 ? `${Math.floor(s / 60)} min ${Math.floor(s % 60)} s` : `${(s / 3600).toFixed(1)} h`;
}

export const moment = (iso) =>
  el("time", { dateTime: iso, title: iso },
    new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }));

/** Under one flop a byte it is the memory that is being measured. */
export const isArithmetic = (measured) => measured.gflops > (measured.gbytes_per_s ?? 0);

export function speed(measured) {
  if (isArithmetic(measured)) return `${number(measured.gflops)}\u00a0GFLOP/s`;
  return measured.gbytes_per_s ? `${number(measured.gbytes_per_s)}\u00a0GB/s` : NONE;
}

/** Among other values, a text needs quotes if it is empty or has a separator in it. */
export const valueText = (value) =>
  /^$|[\s,;]/.test(value) ? (value.includes('"') ? `'${value}'` : `"${value}"`) : String(value);

export const pairs = (object) =>
  Object.entries(object).map(([name, value]) => (value === true ? name : `${name}=${valueText(value)}`)).join(" ");

export const problemText = ({ op, dtype, ...rest }) => `${op} ${dtype} ${pairs(rest)}`.trim();

/** The problem of a winner or a report, with each dim that varies in its span written as "1..64". */
const spanned = ({ problem, span = {} }) =>
  ({ ...problem, ...Object.fromEntries(Object.entries(span).filter(([, [least, most]]) => least < most).map(([dim, ends]) => [dim, ends.join("..")])) });

export const spanText = (subject) => problemText(spanned(subject));

export const conditionsText = ({ device, cache, max_threads, transfers }) =>
  [device, cache && `${cache} cache`, max_threads && `≤\u00a0${plural(max_threads, "thread")}`,
    transfers && "with transfers"].filter(Boolean).join(", ");

export const config = (knobs) =>
  el("span.config", Object.entries(knobs).map(([name, value]) =>
    [el("span", `${name}=`, el("b", valueText(value))), " "]));

export const kernel = (measured) =>
  [el("span.name", measured.kernel), measured.library && [" ", badge("library")]];

export const jobLink = (id) => el("a", { href: `#/jobs/${id}` }, `Job ${id}`);

/** The fields of /bench and /best that name what a result or a winner is about. */
export function subjectFields({ problem, device, cache, max_threads, transfers }) {
  return { ...problem, device, cache, ...(max_threads ? { max_threads } : { transfers }) };
}

export const winnerAddress = (subject) => `#/winner?${new URLSearchParams({ ...subjectFields(subject), ...spanned(subject) })}`;

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;
export const curlCommand = (body) => `curl ${address("/bench")} -d ${shellWord(JSON.stringify(body))}`;

/** The columns that every table of measured candidates has. */
export const measuredColumns = [
  ["Kernel", kernel, "kernel"],
  ["Config", (row) => config(row.config), "wide"],
  ["Time", (row) => figure(row.span ? null : row.time_us, metricOf(row)), "number"],
  ["Speed", speed, "number"],
];

export function interval(row) {
  const metric = metricOf(row);
  const ends = row.ci_us.map((end) => figure(end, metric));
  return (metric?.product ? ends.reverse() : ends).join(" to ");
}
