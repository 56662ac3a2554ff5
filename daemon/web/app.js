// Shows the page that the address names, and keeps it up to date.
//
// A page is { node, refresh, close }. `refresh` fetches and draws, and resolves to the seconds until
// it should be called again, or to nothing once the page can no longer change.
import { Refusal } from "./api.js";
import { el } from "./dom.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { overviewPage } from "./overview.js";
import { winnerPage } from "./winner.js";

const RETRY_S = 2;

const routes = [
  [/^\/?$/, overviewPage],
  [/^\/jobs\/?(?:\?(.*))?$/, jobsPage],
  [/^\/jobs\/(\d+)\/?$/, jobPage],
  [/^\/winner\?(.*)$/, winnerPage],
];

const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
let page = null;
let timer = 0;

function showAbsence(message) {
  main.replaceChildren(
    el("section.card.empty", el("h1", "Nothing here"), el("p", message),
      el("a", { href: "#/" }, "Back to the overview")));
}

async function refresh(shown) {
  clearTimeout(timer);
  if (shown.busy) return;
  let again_s;
  shown.busy = true;
  try {
    again_s = await shown.refresh();
    trouble.hidden = true;
  } catch (error) {
    if (shown !== page) return;
    if (error instanceof Refusal && [400, 404].includes(error.status)) return showAbsence(error.message);
    trouble.textContent = `${error.message}. What you see may be out of date; trying again.`;
    trouble.hidden = false;
    again_s = RETRY_S;
  } finally {
    shown.busy = false;
  }
  // A hidden tab asks for nothing: the daemon may be timing on these very cores.
  if (shown === page && again_s && !document.hidden) timer = setTimeout(refresh, again_s * 1000, shown);
}

function navigate() {
  const path = location.hash.slice(1);
  const route = routes.find(([pattern]) => pattern.test(path));
  clearTimeout(timer);
  page?.close?.();
  document.title = "hone";
  page = route?.[1](...path.match(route[0]).slice(1));
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${path.match(/^\/\w*/)?.[0] ?? "/"}` ? "page" : null;
  if (!page) return showAbsence(`The dashboard has no page ${path}.`);
  main.replaceChildren(page.node);
  scrollTo(0, 0);
  refresh(page);
}

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => page && !document.hidden && refresh(page));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => page?.repaint?.());
navigate();
