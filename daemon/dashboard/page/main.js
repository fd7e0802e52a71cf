import { bars, chart, line } from "./charts.js";
import { completionRow } from "./completions.js";
import { count, element, percent, words } from "./dom.js";

const KEEP_ALIVE_MS = 30_000;
const MOST_GROUPS = 4;
const MOST_SILENCES = 8;
const find = (selector) => document.querySelector(selector);
let latestLoad = 0;
let oldest;

async function ask(route, query = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token") ?? ""}` };
  const reply = await fetch(`data/${route}?${new URLSearchParams(query)}`, { headers }).catch(() => {
    throw new Error("The daemon does not answer. Run `ghostfill dashboard` again.");
  });
  if (reply.ok) return reply.status === 204 ? null : reply.json();
  const isRefused = reply.status === 401 || reply.status === 403;
  const message = isRefused ? "Open this page with `ghostfill dashboard`, or give your named key." : (await reply.json()).error.message;
  throw Object.assign(new Error(message), { isRefused });
}

async function load(before) {
  const thisLoad = ++latestLoad;
  try {
    const overview = await ask("overview", { days: find("#days").value, kind: find("#kind").value, ...(before && { before }) });
    if (thisLoad === latestLoad) show(overview, Boolean(before));
  } catch (error) {
    notify(error.isRefused ? "The log is private" : "Cannot read the log", error.message, error.isRefused);
  }
}

function notify(title, text, asksForKey = false) {
  find("#notice h2").textContent = title;
  find("#notice p").replaceChildren(...text.split("`").map((part, at) => (at % 2 ? element("code", "", part) : part)));
  find("#notice form").hidden = !asksForKey;
  find("#notice").hidden = false;
  find("main").hidden = true;
}

function show({ stats, periods, rows, has_older: hasOlder }, isOlder) {
  if (!stats.completions && !stats.next_edits.proposed) return notify("No completions in this time", "Type in an editor, and each suggestion will show here with its reasons.");
  find("#notice").hidden = true;
  find("main").hidden = false;
  showFigures(stats);
  showCharts(periods);
  showTables(stats);
  showNextEdits(stats.next_edits);
  const made = rows.map((each) => completionRow(each, ({ id, ts }) => ask("story", { id, ts })));
  if (isOlder) find("#rows").append(...made);
  else find("#rows").replaceChildren(...(made.length ? made : [element("p", "muted", "None of this kind.")]));
  find("#older").hidden = !hasOlder;
  oldest = rows.at(-1)?.ts;
}

function showFigures(stats) {
  const figures = [
    [count(stats.completions), "completions"],
    [`${count(stats.latency_ms.p50)} ms`, "median latency"],
    [percent(stats.acceptance), "of those seen accepted"],
    [count(stats.characters_saved), "characters saved"],
    [percent(stats.constrained / Math.max(stats.completions, 1)), "steered by the constraint"],
  ];
  find("#figures").replaceChildren(...figures.map(([value, label]) => element("div", "card", element("b", "", value), element("span", "muted", label))));
}

function showCharts(periods) {
  const volume = [
    { name: "asked", style: "faint", value: (period) => period.completions },
    { name: "with a suggestion", style: "soft", value: (period) => period.suggestions },
    { name: "accepted", style: "strong", value: (period) => period.accepted },
  ];
  const latency = [
    { name: "95th percentile", style: "soft", value: (period) => period.latency_ms.p95 },
    { name: "median", style: "strong", value: (period) => period.latency_ms.p50 },
  ];
  find("#volume").replaceChildren(...chart(periods, volume, bars));
  find("#latency").replaceChildren(...chart(periods, latency, line));
}

const row = (tag, ...cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));

function showNextEdits({ proposed, by_source: sources }) {
  const columns = ["proposed", "accepted", "typed_through", "dismissed", "undone", "ignored"];
  const rows = Object.entries(sources).map(([name, each]) => row("td", words(name), ...columns.map((column) => count(each[column]))));
  find("#next-edits table").replaceChildren(element("thead", "", row("th", "", ...columns.map(words))), element("tbody", "", ...rows));
  find("#next-edits").hidden = !proposed;
}

function showTables(stats) {
  const groups = [stats.by_language, stats.by_model, stats.by_user].map((group) =>
    Object.entries(group)
      .slice(0, MOST_GROUPS)
      .map(([name, each]) => row("td", name, count(each.completions), percent(each.acceptance), count(each.characters_saved), count(each.latency_ms.p50))),
  );
  const heading = element("thead", "", row("th", "", "Asked", "Accepted", "Saved", "p50 ms"));
  find("#groups").replaceChildren(heading, ...groups.filter((rows) => rows.length).map((rows) => element("tbody", "", ...rows)));

  const silences = Object.entries(stats.silences).slice(0, MOST_SILENCES);
  const meter = (value) => Object.assign(element("progress", ""), { max: silences[0][1], value });
  const reasons = silences.map(([reason, times]) => row("td", words(reason), meter(times), count(times)));
  find("#silences").replaceChildren(...(reasons.length ? reasons : [row("td", "It always had a suggestion.")]));
}

// The token comes in the fragment, which is never sent, and leaves the address bar at once.
function start() {
  if (location.hash) sessionStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  void load();
}

find("#notice form").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", find("#notice input").value.trim());
  void load();
});
for (const id of ["#days", "#kind"]) find(id).addEventListener("change", () => load());
find("#refresh").addEventListener("click", () => load());
find("#older").addEventListener("click", () => load(oldest));
addEventListener("hashchange", start);
setInterval(() => ask("ping").catch(() => {}), KEEP_ALIVE_MS);
start();
