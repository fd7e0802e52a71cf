import { parameters } from "./address.js";

const AGAIN = "Run `ghostfill dashboard` in a terminal to go on.";

/** Something to tell the user in place of the figures. */
export class Notice extends Error {
  constructor(title, lines, { asksForKey = false } = {}) {
    super(lines[0]);
    Object.assign(this, { title, lines, asksForKey });
  }
}

// The token only reads, and ends with its daemon, so other tabs may share it. A key stays in its tab.
export function takeToken() {
  if (!location.hash) return;
  localStorage.setItem("token", location.hash.slice(1));
  sessionStorage.removeItem("key");
  history.replaceState(null, "", location.pathname + location.search);
}

export const useKey = (key) => sessionStorage.setItem("key", key);

export async function ask(query) {
  const [key, token] = [sessionStorage.getItem("key"), localStorage.getItem("token")];
  // A header takes no other characters, and no key holds any.
  const headers = { Authorization: `Bearer ${(key ?? token ?? "").replace(/[^ -~]/g, "?")}` };
  const reply = await fetch(`data/log?${parameters(query)}`, { headers }).catch(() => null);
  const body = await reply?.json().catch(() => null);
  if (!body) throw new Notice("The daemon has stopped", [AGAIN]);
  if (reply.ok && !body.problem) return { ...body, logsCode: reply.headers.get("Ghostfill-Logs-Code") === "1" };
  throw refusal(reply.status, body.problem ?? body.error.message, key, token);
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
