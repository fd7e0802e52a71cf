import * as address from "./address.js";
import { ask, Notice, takeToken, useKey } from "./daemon.js";
import { element, find, percent, redraw, sentence } from "./dom.js";
import { showFilters, watchFilters } from "./filters.js";
import { focusRowAfter, showRows } from "./list.js";
import { keepingPlace, restorePlace, rowBeingRead, savePlace } from "./place.js";
import { periodStarts, showSummary } from "./summary.js";

const [POLL_MS, HIDDEN_POLL_MS, PAGE_ROWS] = [1500, 30_000, 100];
const NEVER_USED = new Notice("No completions in this time", [
  "Each suggestion appears here as you type in an editor that is set up.",
  "VS Code: install the extension's `.vsix` file, and open any file.",
  "Neovim: add the plug-in, call `require('ghostfill').setup()`, and try `:checkhealth ghostfill`.",
  "For any other editor, run `ghostfill setup`.",
]);
const older = (days) =>
  new Notice("No completions in this time", [
    days === "90" ? "The log has older ones. `ghostfill stats` sums them up." : "The log has older ones. Choose a longer period above.",
  ]);

let timer;
let latestLoad = 0;
// The last full reply, and the query that it answered.
let shown;
// Until the rows of this history entry are drawn, the scroll position is not its own.
let isArriving = true;

async function load({ wantsOlder = false } = {}) {
  clearTimeout(timer);
  const [thisLoad, state] = [++latestLoad, address.read()];
  const query = { ...state, starts: periodStarts(Number(state.days)), is_update: shown?.query.days === state.days };
  const isSame = !wantsOlder && !isArriving && JSON.stringify(query) === JSON.stringify(shown?.query);
  const paging = { more: state.until && !wantsOlder ? 0 : PAGE_ROWS, version: isSame ? shown.reply.version : "" };
  const reply = await ask({ ...query, ...paging }).catch((error) => error);
  if (thisLoad !== latestLoad) return;
  const isReading = "progress" in reply;
  timer = setTimeout(load, isReading ? 0 : document.hidden ? HIDDEN_POLL_MS : POLL_MS, { wantsOlder: isReading && wantsOlder });
  if (reply instanceof Error) return notify(reply);
  if (isReading) return notify(new Notice(reply.is_searching ? "Searching" : "Reading the log", [percent(reply.progress, 1)]));
  // The user began to read meanwhile, and this reply may have dropped that row.
  if (reply.stats && state.until !== address.read().until) return load();
  if (reply.stats) {
    if (state.until) address.note({ until: reply.until });
    shown = { query: { ...query, until: state.until && reply.until }, reply };
  }
  show(Boolean(reply.stats));
  if (wantsOlder) focusRowAfter(state.until);
}

function show(isNew) {
  const { query, reply } = shown;
  if (!reply.stats.completions && !reply.stats.next_edits.proposed && !reply.rows.length) {
    find("main").hidden = true;
    return notify(reply.has_earlier ? older(query.days) : NEVER_USED);
  }
  find("#notice").hidden = true;
  if (!isNew) return;
  keepingPlace(() => {
    find("main").hidden = false;
    showSummary(reply);
    showFilters(reply.stats);
    showRows(reply);
  });
  if (isArriving) restorePlace();
  isArriving = false;
  notePlace();
}

/** Over figures that were shown already, it is a banner, so that they stay readable. */
function notify({ title, lines, asksForKey }) {
  redraw(find("#notice div"), [element("h2", "", title), ...lines.map((each) => element("p", "", ...sentence(each)))]);
  find("#notice form").hidden = !asksForKey;
  find("#notice").classList.toggle("banner", !find("main").hidden);
  find("#notice").hidden = false;
}

function notePlace() {
  if (isArriving || !shown) return;
  const state = address.read();
  const isShown = ["days", ...address.FILTERS].every((name) => state[name] === shown.query[name]);
  // New rows would otherwise push the one being read off the list's end.
  if (isShown && !state.until && rowBeingRead()) address.note({ until: shown.reply.until });
  savePlace();
}

function start() {
  takeToken();
  showFilters(shown?.reply.stats);
  void load();
}

find("#notice form").addEventListener("submit", (event) => {
  event.preventDefault();
  useKey(find("#notice input").value.trim());
  void load();
});
find("#older").addEventListener("click", () => {
  address.note({ until: shown.reply.until });
  void load({ wantsOlder: true });
});
find("#newer").addEventListener("click", () => {
  address.change({ until: "", open: [] });
  find("search input").focus();
});
watchFilters();
address.changes.addEventListener("change", () => {
  notePlace();
  start();
});
addEventListener("popstate", () => {
  isArriving = true;
  start();
});
addEventListener("hashchange", start);
addEventListener("scroll", notePlace);
addEventListener("resize", () => shown && !find("main").hidden && keepingPlace(() => showSummary(shown.reply)));
document.addEventListener("visibilitychange", () => document.hidden || load());
start();
