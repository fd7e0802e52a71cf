import * as address from "./address.js";
import { ask, Notice, takeToken, useKey } from "./daemon.js";
import { element, find, percent, redraw, sentence } from "./dom.js";
import { showFilters, watchFilters } from "./filters.js";
import { showRows } from "./list.js";
import { periodStarts, showSummary } from "./summary.js";

const [POLL_MS, HIDDEN_POLL_MS, PAGE_ROWS] = [1500, 30_000, 100];
const EMPTY = new Notice("No completions in this time", [
  "Each suggestion appears here as you type in an editor that is set up.",
  "VS Code: install the extension's `.vsix` file, and open any file.",
  "Neovim: add the plug-in, call `require('ghostfill').setup()`, and try `:checkhealth ghostfill`.",
  "`docs/editors.md` has the details, and other editors.",
]);

let timer;
let latestLoad = 0;
// The last full reply, and the query that it answered.
let shown;
// The list's last row, once the user has asked for older ones.
let until = "";

async function load({ wantsOlder = false } = {}) {
  clearTimeout(timer);
  const [thisLoad, state] = [++latestLoad, address.read()];
  const query = { ...state, starts: periodStarts(Number(state.days)), is_update: shown?.query.days === state.days };
  const isSame = !wantsOlder && JSON.stringify(query) === JSON.stringify(shown?.query);
  const paging = { until, more: until && !wantsOlder ? 0 : PAGE_ROWS, version: isSame ? shown.reply.version : "" };
  const reply = await ask({ ...query, ...paging }).catch((error) => error);
  if (thisLoad !== latestLoad) return;
  const isReading = "progress" in reply;
  timer = setTimeout(load, isReading ? 0 : document.hidden ? HIDDEN_POLL_MS : POLL_MS, { wantsOlder: isReading && wantsOlder });
  if (reply instanceof Error) {
    shown = undefined;
    notify(reply);
  } else if (isReading) {
    if (!query.is_update) notify(new Notice("Reading the log", [percent(reply.progress)]));
  } else if (reply.stats) {
    shown = { query, reply };
    until &&= reply.until;
    show();
  }
}

function show() {
  const { query, reply } = shown;
  if (!reply.stats.completions && !reply.stats.next_edits.proposed) return notify(EMPTY);
  find("#notice").hidden = true;
  find("main").hidden = false;
  showSummary(reply);
  showFilters(reply.stats);
  showRows(reply.rows, (id) => ask({ ...query, is_update: true, id }));
  find("#older").hidden = !reply.has_older;
}

function notify({ title, lines, asksForKey }) {
  redraw(find("#notice div"), [element("h2", "", title), ...lines.map((each) => element("p", "", ...sentence(each)))]);
  find("#notice form").hidden = !asksForKey;
  find("#notice").hidden = false;
  find("main").hidden = true;
}

function start() {
  takeToken();
  const { open: _, ...now } = address.read();
  if (Object.keys(now).some((name) => now[name] !== shown?.query[name])) until = "";
  showFilters(shown?.reply.stats);
  void load();
}

find("#notice form").addEventListener("submit", (event) => {
  event.preventDefault();
  useKey(find("#notice input").value.trim());
  void load();
});
find("#older").addEventListener("click", () => {
  until = shown.reply.until;
  void load({ wantsOlder: true });
});
watchFilters();
address.changes.addEventListener("change", start);
addEventListener("hashchange", start);
addEventListener("resize", () => shown && show());
document.addEventListener("visibilitychange", () => document.hidden || load());
start();
