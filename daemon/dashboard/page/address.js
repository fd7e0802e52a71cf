// The address is the only store of the period, the filters and the open rows.

const DEFAULTS = { days: "7", kind: "all" };
const CHOICES = { days: ["1", "7", "30", "90"], kind: ["all", "shown", "steered", "next_edit"] };
export const FILTERS = ["search", "file", "language", "reason", "outcome", "kind", "model", "user", "source"];
export const changes = new EventTarget();

export function read() {
  const given = new URLSearchParams(location.search);
  const valueOf = (name) => (CHOICES[name]?.includes(given.get(name)) === false ? null : given.get(name));
  const values = ["days", ...FILTERS].map((name) => [name, valueOf(name) ?? DEFAULTS[name] ?? ""]);
  return { ...Object.fromEntries(values), open: given.getAll("open") };
}

/** Unless `replaces`, Back undoes it. */
export function change(values, { replaces = false } = {}) {
  const query = parameters({ ...read(), open: [], ...values }, DEFAULTS).toString();
  if (query === location.search.slice(1)) return;
  history[replaces ? "replaceState" : "pushState"](null, "", query ? `?${query}` : location.pathname);
  changes.dispatchEvent(new Event("change"));
}

export function parameters(values, defaults = {}) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return new URLSearchParams(pairs.filter(([name, value]) => value !== (defaults[name] ?? "")));
}

addEventListener("popstate", () => changes.dispatchEvent(new Event("change")));
