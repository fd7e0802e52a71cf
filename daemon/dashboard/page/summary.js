import { bars, chart, line, valueTable } from "./charts.js";
import { button, count, element, find, ms, percent, redraw, sentence, words } from "./dom.js";
import { filterBy } from "./filters.js";

const [HOUR_MS, DAY_MS] = [3_600_000, 86_400_000];
const ABANDONED = ["superseded", "cancelled"];
const NEXT_EDIT_COLUMNS = ["proposed", "accepted", "typed_through", "dismissed", "undone", "ignored"];

for (const toggle of document.querySelectorAll("button[aria-controls]")) {
  toggle.addEventListener("click", () => {
    const table = find(`#${toggle.getAttribute("aria-controls")}`);
    table.hidden = !table.hidden;
    toggle.setAttribute("aria-expanded", String(!table.hidden));
  });
}

/** Local hours or local days. The first is only partly inside the period. */
export function periodStarts(days) {
  const [starts, at] = [[], new Date(Date.now() - days * DAY_MS)];
  at.setHours(days === 1 ? at.getHours() : 0, 0, 0, 0);
  while (at <= Date.now()) {
    starts.push(at.getTime());
    if (days === 1) at.setTime(at.getTime() + HOUR_MS);
    else at.setHours(24, 0, 0, 0);
  }
  return starts;
}

export function showSummary({ stats, periods, explanations }) {
  showFigures(stats);
  showCharts(periods);
  showGroups(stats);
  showSilences(stats.silences, explanations);
  showNextEdits(stats.next_edits);
}

function showFigures(stats) {
  const figures = [
    [count(stats.characters_saved), "characters saved"],
    [percent(stats.accepted, stats.viewed), `accepted, of ${count(stats.viewed)} seen`],
    [count(stats.completions), `completions, ${count(stats.suggestions)} with a suggestion`],
    [`${ms(stats.latency_ms.p50)} ms`, "median latency"],
  ];
  redraw(find("#figures"), figures.map(([value, label]) => element("div", "card", element("b", "", value), element("span", "muted", label))));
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
  for (const [name, series, draw] of [["volume", volume, bars], ["latency", latency, line]]) {
    redraw(find(`#${name}`), chart(periods, series, draw, find(`#${name}`).clientWidth));
    redraw(find(`#${name}-values`), valueTable(periods, series));
  }
}

const heading = (...names) => element("thead", "", element("tr", "", ...names.map((each) => element("th", "", each))));

/** The whole row takes a click, and its button takes the keyboard's. */
function filteringRow(filter, label, note, ...cells) {
  const name = button(JSON.stringify(filter), "link", null, label);
  const row = element("tr", "", element("td", "", name, ...note), ...cells.map((each) => element("td", "", each)));
  row.addEventListener("click", () => filterBy(filter));
  return row;
}

function showGroups(stats) {
  const groups = ["language", "model", "user"].map((by) =>
    Object.entries(stats[`by_${by}`]).map(([name, each]) =>
      filteringRow({ [by]: name }, name, [], count(each.completions), percent(each.accepted, each.viewed), count(each.characters_saved), ms(each.latency_ms.p50)),
    ),
  );
  const bodies = groups.filter((rows) => rows.length).map((rows) => element("tbody", "", ...rows));
  redraw(find("#groups"), [heading("", "Asked", "Accepted", "Saved", "p50 ms"), ...bodies]);
}

function showSilences(silences, explanations) {
  const isAbandoned = (reason) => ABANDONED.includes(reason);
  const rows = Object.entries(silences)
    .sort(([a], [b]) => isAbandoned(a) - isAbandoned(b))
    .map(([reason, times]) => {
      const why = explanations[reason] + (isAbandoned(reason) ? " It does not count as a completion." : "");
      return filteringRow({ reason }, words(reason), [element("p", "muted", ...sentence(why))], count(times));
    });
  const none = element("tr", "", element("td", "", "It always had a suggestion."));
  redraw(find("#silences"), [element("tbody", "", ...(rows.length ? rows : [none]))]);
}

function showNextEdits({ proposed, by_source: sources }) {
  const rows = Object.entries(sources).map(([source, each]) =>
    filteringRow({ kind: "next_edit", source }, words(source), [], ...NEXT_EDIT_COLUMNS.map((column) => count(each[column]))),
  );
  redraw(find("#next-edits table"), [heading("", ...NEXT_EDIT_COLUMNS.map(words)), element("tbody", "", ...rows)]);
  find("#next-edits").hidden = !proposed;
}
