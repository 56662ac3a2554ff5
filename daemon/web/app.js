// Shows the page that the address names, and keeps it up to date.
//
// A page is { node, refresh, close }. `refresh` fetches and draws, and resolves to the seconds until
// it should be called again, or to nothing once the page can no longer change. From then on only
// the daemon's health is asked for.
import { daemon, get, NoAnswer, Refusal } from "./api.js";
import { callsPage } from "./calls.js";
import { el } from "./dom.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { overviewPage } from "./overview.js";
import { winnerPage } from "./winner.js";

const RETRY_S = 2;
const HEALTH_S = 5;

const routes = [
  [/^\/?$/, overviewPage],
  [/^\/jobs\/?(?:\?(.*))?$/, jobsPage],
  [/^\/jobs\/(\d+)\/?$/, jobPage],
  [/^\/calls\/?$/, callsPage],
  [/^\/winner\?(.*)$/, winnerPage],
];

const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
let page = null;
let timer = 0;
let isUnanswered = false; // Any reply ends this kind of trouble.

const absence = (message) =>
  el("section.card.empty", el("h1", "Nothing here"), el("p", message), el("a", { href: "#/" }, "Back to the overview"));

function showTrouble(error) {
  isUnanswered = error instanceof NoAnswer;
  trouble.textContent = `${error.message}. What you see may be out of date; trying again.`;
  trouble.hidden = false;
}

async function refresh(shown) {
  clearTimeout(timer);
  if (shown.busy) return;
  let again_s = HEALTH_S;
  shown.busy = true;
  try {
    if (shown.isFinal) await get("/healthz");
    else if (!(again_s = await shown.refresh())) [shown.isFinal, again_s] = [true, HEALTH_S];
    if (shown === page) trouble.hidden = true;
  } catch (error) {
    if (shown !== page) return;
    if (!shown.isFinal && error instanceof Refusal && [400, 404].includes(error.status)) {
      main.replaceChildren(absence(error.message));
      shown.isFinal = trouble.hidden = true;
    } else {
      showTrouble(error);
      again_s = RETRY_S;
    }
  } finally {
    shown.busy = false;
  }
  // A hidden tab asks for nothing: the daemon may be timing on these very cores.
  if (shown === page && !document.hidden) timer = setTimeout(refresh, again_s * 1000, shown);
}

function navigate() {
  const path = location.hash.slice(1);
  const route = routes.find(([pattern]) => pattern.test(path));
  clearTimeout(timer);
  page?.close?.();
  document.title = "hone";
  page = route ? route[1](...path.match(route[0]).slice(1)) : { node: absence(`The dashboard has no page ${path}.`), isFinal: true };
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${path.match(/^\/\w*/)?.[0] ?? "/"}` ? "page" : null;
  main.replaceChildren(page.node);
  scrollTo(0, 0);
  refresh(page);
}

daemon.addEventListener("silent", () => showTrouble(new NoAnswer()));
daemon.addEventListener("heard", () => isUnanswered && (trouble.hidden = true));
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => !document.hidden && refresh(page));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => page?.repaint?.());
navigate();
