import * as address from "./address.js";
import { button, element, find, redraw, words } from "./dom.js";

const TYPING_MS = 250;
// These are set only by a click in a table.
const WITHOUT_CONTROL = ["model", "user", "source"];
const controls = [...document.querySelectorAll("header [name], search [name]")];
let typing;

export function watchFilters() {
  for (const control of controls) {
    control.addEventListener("input", () => {
      clearTimeout(typing);
      const isText = control.type === "search";
      const replaces = isText && address.read()[control.name] !== "";
      const apply = () => {
        typing = undefined;
        address.change(Object.fromEntries(controls.map((each) => [each.name, each.value])), { replaces });
      };
      if (isText) typing = setTimeout(apply, TYPING_MS);
      else apply();
    });
  }
}

export function showFilters(stats) {
  const state = address.read();
  offer("language", Object.keys(stats?.by_language ?? {}), state.language, String);
  offer("reason", Object.keys(stats?.silences ?? {}), state.reason, words);
  for (const control of controls) {
    if (!typing && control.value !== state[control.name]) control.value = state[control.name];
  }
  const chips = WITHOUT_CONTROL.filter((name) => state[name]).map((name) =>
    button(name, "", () => remove({ [name]: "" }), `${name}: ${state[name]} ×`),
  );
  const isFiltered = address.FILTERS.some((name) => state[name] && (name !== "kind" || state.kind !== "all"));
  const clear = button("clear", "", () => remove(noFilters()), "Clear filters");
  redraw(find("#chips"), isFiltered ? [...chips, clear] : []);
}

/** Lists just what a table's row counts. */
export function filterBy(values) {
  address.change({ ...noFilters(), ...values });
  find("#list").scrollIntoView();
  find("#list h2").focus({ preventScroll: true });
}

/** The button that was pressed goes away, so the focus needs another place. */
function remove(filters) {
  find("#list h2").focus({ preventScroll: true });
  address.change(filters);
}

const noFilters = () => Object.fromEntries(address.FILTERS.map((name) => [name, name === "kind" ? "all" : ""]));

function offer(name, values, chosen, label) {
  const select = find(`select[name=${name}]`);
  const all = [...new Set([...values, chosen].filter(Boolean))].sort();
  const options = all.map((value) => Object.assign(element("option", "", label(value)), { value }));
  redraw(select, [select.options[0], ...options]);
}
