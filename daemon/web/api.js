// Requests to the daemon. Paths are taken from the page's own, so a proxy may add a prefix.

export class Refusal extends Error {
  constructor(status, { message, field }) {
    super(message);
    Object.assign(this, { status, field });
  }
}

export const address = (path) => new URL(`.${path}`, document.baseURI).href;

const SILENCE_S = 5;
const PATIENCE_S = 60;

/** The daemon cannot be reached, or gave no whole reply. */
export class NoAnswer extends Error {
  constructor() {
    super("The daemon does not answer");
  }
}

/** It sends "silent" when a look-up has long had no answer, and "heard" at each reply. */
export const daemon = new EventTarget();

const orNoAnswer = (promise) => promise.catch(() => Promise.reject(new NoAnswer()));

async function request(path, options) {
  const reply = await orNoAnswer(fetch(address(path), options));
  daemon.dispatchEvent(new Event("heard"));
  if (reply.ok) return reply;
  const body = await reply.json().catch(() => null);
  throw new Refusal(reply.status, body?.error ?? { message: `The reply was HTTP ${reply.status}` });
}

/** In the end it gives up, as a connection through a tunnel that has died never ends by itself. */
export async function get(path) {
  const silence = setTimeout(() => daemon.dispatchEvent(new Event("silent")), SILENCE_S * 1000);
  const reply = await request(path, { signal: AbortSignal.timeout(PATIENCE_S * 1000) })
    .finally(() => clearTimeout(silence));
  return orNoAnswer(reply.json());
}

/** It waits for as long as it takes, as the daemon may have to build the text first. */
export const getText = async (path) => orNoAnswer((await request(path)).text());

/** Resolves to "" if the user declines. */
function askForToken(reason) {
  const dialog = document.querySelector("#token");
  const input = dialog.querySelector("input");
  dialog.querySelector("p").textContent = reason;
  input.value = dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue && input.value.trim());
  });
}

/** A request that changes something. It asks for the token for as long as the daemon does. */
export async function send(method, path, body) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    try {
      return await (await request(path, { method, headers, body: JSON.stringify(body) })).json();
    } catch (error) {
      const given = error.status === 401 && (await askForToken(error.message));
      if (!given) throw error;
      sessionStorage.setItem("token", given);
    }
  }
}

/** Starts a job, and goes to its page. */
export async function startJob(body) {
  const job = await send("POST", "/bench", { ...body, wait: false });
  location.hash = `#/jobs/${job.id}`;
}
