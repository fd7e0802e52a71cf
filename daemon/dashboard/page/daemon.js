import { parameters } from "./address.js";

const AGAIN = "Run `ghostfill dashboard` in a terminal to go on.";
// The daemon reports its progress twice a second, however large the log is.
const PATIENCE_MS = 8000;
const isRefusal = ({ status }) => status === 401 || status === 403;

/** Something to tell the user in place of the figures, or above them. */
export class Notice extends Error {
  constructor(title, lines, { asksForKey = false } = {}) {
    super(lines[0]);
    Object.assign(this, { title, lines, asksForKey });
  }
}

export function takeToken() {
  if (!location.hash) return;
  sessionStorage.setItem("untried", location.hash.slice(1));
  history.replaceState(history.state, "", location.pathname + location.search);
}

export const useKey = (key) => sessionStorage.setItem("key", key);

// The token only reads, and ends with its daemon, so other tabs may share it. A key stays in its tab.
export async function ask(query) {
  const untried = sessionStorage.getItem("untried");
  if (untried) {
    const answer = await send(query, untried);
    sessionStorage.removeItem("untried");
    // An old address must not replace a token that works.
    if (!isRefusal(answer) || !localStorage.getItem("token")) localStorage.setItem("token", untried);
    if (!isRefusal(answer)) {
      sessionStorage.removeItem("key");
      return resultOf(answer, null, untried);
    }
  }
  const [key, token] = [sessionStorage.getItem("key"), localStorage.getItem("token")];
  return resultOf(await send(query, key ?? token ?? ""), key, token);
}

async function send(query, secret) {
  // A header takes no other characters, and no key holds any.
  const headers = { Authorization: `Bearer ${secret.replace(/[^ -~]/g, "?")}` };
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    const reply = await fetch(`data/log?${parameters(query)}`, { headers, signal });
    return { status: reply.status, body: await reply.json(), logsCode: reply.headers.get("Ghostfill-Logs-Code") === "1" };
  } catch {
    if (signal.aborted) throw new Notice("The daemon does not answer", ["It may be suspended, or very busy. This page keeps trying."]);
    throw new Notice("The daemon has stopped", [AGAIN]);
  }
}

function resultOf({ status, body, logsCode }, key, token) {
  if (status === 200 && !body.problem) return { ...body, logsCode };
  throw refusal(status, body.problem ?? body.error.message, key, token);
}

function refusal(status, message, key, token) {
  // Only a daemon that has keys answers 401.
  const asksForKey = status === 401;
  if (status === 409) return new Notice("That key is shared", [message, "Give a named key of your own."], { asksForKey: true });
  if (status !== 401 && status !== 403) return new Notice("Cannot read the log", [message]);
  if (key && asksForKey) return new Notice("That key is wrong", ["Check it, or ask for a new one if it was revoked."], { asksForKey });
  const orKey = asksForKey ? ["Or give your named key."] : [];
  if (token) return new Notice("The daemon has restarted", [`This page's access ended with the old one. ${AGAIN}`, ...orKey], { asksForKey });
  return new Notice("The log is private", ["Open this page with `ghostfill dashboard`.", ...orKey], { asksForKey });
}
