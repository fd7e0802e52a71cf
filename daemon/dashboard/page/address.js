// The address is the only store of the period, the filters, the open rows and the list's last row.

const DEFAULTS = { days: "7", kind: "all" };
const CHOICES = { days: ["1", "7", "30", "90"], kind: ["all", "shown", "steered", "next_edit"] };
export const FILTERS = ["search", "file", "language", "reason", "outcome", "kind", "model", "user", "source"];
export const changes = new EventTarget();

export function read() {
  const given = new URLSearchParams(location.search);
  const valueOf = (name) => (CHOICES[name]?.includes(given.get(name)) === false ? null : given.get(name));
  const values = ["days", ...FILTERS, "until"].map((name) => [name, valueOf(name) ?? DEFAULTS[name] ?? ""]);
  return { ...Object.fromEntries(values), open: given.getAll("open") };
}

/** Unless `replaces`, Back undoes it. Other filters start a new list. */
export function change(values, { replaces = false } = {}) {
  const now = read();
  const isNewList = ["days", ...FILTERS].some((name) => name in values && values[name] !== now[name]);
  if (write({ ...now, ...(isNewList && { open: [], until: "" }), ...values }, replaces)) changes.dispatchEvent(new Event("change"));
}

/** For a value that the page shows already. */
export const note = (values) => write({ ...read(), ...values }, true);

function write(values, replaces) {
  const query = parameters(values, DEFAULTS).toString();
  if (query === location.search.slice(1)) return false;
  const url = query ? `?${query}` : location.pathname;
  if (replaces) history.replaceState(history.state, "", url);
  else history.pushState(null, "", url);
  return true;
}

export function parameters(values, defaults = {}) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return new URLSearchParams(pairs.filter(([name, value]) => value !== (defaults[name] ?? "")));
}
