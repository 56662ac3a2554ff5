// The first page: devices, jobs, the form and the winners.
import { get } from "./api.js";
import { badge, card, el, figure, quiet, view } from "./dom.js";
import { jobForm } from "./form.js";
import { bytes, count, curlCommand, number, plural } from "./format.js";
import { isActive, jobList } from "./jobs.js";
import { winnersCard } from "./winners.js";

const RECENT_JOBS = 5;
const QUEUED_JOBS = 1000;
const BUSY_CATALOG_MS = 10000; // The catalog's lists are long, so they are seldom read while a job is timed.

function deviceCard(device) {
  const [dtype, gflops] = Object.entries(device.peak_gflops)[0] ?? [];
  return el("section.card.device",
    el("header", el("h2", device.name), el("span.quiet.model", device.model),
      el("div.controls",
        device.worker_pid ? badge("ready", "good", `worker ${device.worker_pid}`) : badge("no worker", "warn"),
        device.confined ? badge("confined") : badge("not confined", "warn"))),
    el("div.figures",
      device.sms ? figure("SMs", count(device.sms)) : figure("Cores", count(device.cores)),
      figure("Memory", bytes(device.memory_bytes)),
      device.l2_bytes && figure("L2 cache", bytes(device.l2_bytes)),
      device.simd_bytes && figure("Vectors", `${device.simd_bytes * 8} bits`),
      gflops && figure(`Peak ${dtype}`, `${number(gflops)} GFLOP/s`),
      device.peak_gbytes_per_s && figure("Peak memory", `${number(device.peak_gbytes_per_s)} GB/s`)));
}

const drawDevices = ({ devices, unavailable }) => [
  devices.map(deviceCard),
  unavailable.map(({ name, reason }) =>
    el("section.card.device.absent",
      el("header", el("h2", name), el("div.controls", badge("unavailable"))), quiet(reason))),
];

const drawFaults = (faults) => faults.length > 0 &&
  el("details.notice.warn", el("summary", `${plural(faults.length, "kernel file")} did not load`),
    faults.map((fault) => el("pre", fault)));

const welcome = () =>
  el("div.empty", el("h3", "Nothing has been tuned yet"),
    quiet("Start a job with the form, or send the first request from a shell:"),
    el("pre.command", curlCommand({ op: "gemm", n: 1024 })));

/** Those at work, then the next in the queue, then the newest that have ended. */
function jobsToShow(running, queued, recent) {
  const active = [...running, ...queued.slice(0, RECENT_JOBS)];
  const ended = recent.filter((job) => !isActive(job) && !active.some(({ id }) => id === job.id));
  return [...active, ...ended.slice(0, Math.max(RECENT_JOBS - active.length, 1))];
}

const drawJobsFoot = (empty, unshown) => [
  empty && welcome(),
  unshown > 0 && el("p", el("a", { href: "#/jobs?state=queued" }, `${count(unshown)} more in the queue`)),
];

export function overviewPage() {
  const devices = view("div.devices", drawDevices);
  const faults = view("div", drawFaults);
  const jobs = jobList();
  const jobsFoot = view("div", drawJobsFoot);
  const form = jobForm();
  const winners = winnersCard();
  const listed = async (query) => (await get(`/jobs?${query}`)).jobs;
  let offeredAt = 0;

  async function refresh() {
    const [present, running, queued, recent] = await Promise.all([
      get("/devices"), listed("state=running"), listed(`state=queued&limit=${QUEUED_JOBS}`),
      listed(`limit=${RECENT_JOBS}`)]);
    devices.show(present);
    jobs.show(jobsToShow(running.reverse(), queued.reverse(), recent));
    jobsFoot.show(recent.length === 0, queued.length - RECENT_JOBS);
    const isIdle = running.length + queued.length === 0;
    if (isIdle || Date.now() - offeredAt > BUSY_CATALOG_MS) {
      const [{ ops }, { suites }, catalog] = await Promise.all(["/ops", "/suites", "/kernels"].map(get));
      form.offer({ ops, suites, kernels: catalog.kernels, devices: present.devices });
      faults.show(catalog.not_loaded);
      offeredAt = Date.now();
    }
    await winners.refresh([...running, ...recent].map((job) => [job.id, job.progress.problems_done]));
    return isIdle ? 2 : 1;
  }

  const node = el("div.page", devices, faults,
    el("div.pair", card("jobs", "Jobs", el("a", { href: "#/jobs" }, "All jobs"), jobs, jobsFoot), form.node),
    winners.node);
  return { node, refresh };
}
