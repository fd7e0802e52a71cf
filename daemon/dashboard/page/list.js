import * as address from "./address.js";
import { count, element, find, ms, redraw, words } from "./dom.js";
import { describe } from "./record.js";

const TIME = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
const oneLine = (text) => text.replaceAll("\n", "⏎");

// A row keeps its element from one reply to the next, and with it the focus and any selection.
let views = new Map();

export function showRows({ rows, logsCode, newer, has_older: hasOlder }) {
  const [list, { open }, earlier] = [find("#rows"), address.read(), views];
  const seen = new Map();
  views = new Map();
  for (const row of rows) {
    // Another program's log may repeat an id.
    seen.set(row.id, (seen.get(row.id) ?? 0) + 1);
    const key = `${seen.get(row.id)} ${row.id}`;
    views.set(key, Object.assign(earlier.get(key) ?? newView(key, row.id), { row }));
  }
  for (const [key, view] of earlier) if (!views.has(key)) view.details.remove();
  let next = list.firstChild;
  for (const { row, details, summary, story } of views.values()) {
    if (details === next) next = next.nextSibling;
    else list.insertBefore(details, next);
    redraw(summary, summaryOf(row));
    details.classList.toggle("after-gap", Boolean(row.follows_gap));
    details.open = open.includes(row.id) && (Boolean(row.records) || details.open);
    // A closed row keeps no code, since a scrub would not reach it.
    if (row.records || !details.open) redraw(story, row.records ? describe(row, logsCode) : []);
  }
  find("#no-rows").hidden = rows.length > 0;
  find("#older").hidden = !hasOlder;
  find("#newer").hidden = !newer;
  find("#newer").textContent = `${count(newer)} newer: back to the latest`;
}

export function focusRowAfter(id) {
  const last = [...views.values()].findLast((each) => each.row.id === id);
  last?.details.nextSibling?.querySelector("summary").focus();
}

function newView(key, id) {
  const [summary, story] = [element("summary", ""), element("div", "story")];
  const details = element("details", "", summary, story);
  details.dataset.row = key;
  summary.addEventListener("click", (event) => {
    event.preventDefault();
    details.open = !details.open;
    const others = address.read().open.filter((each) => each !== id);
    address.change({ open: details.open ? [...others, id] : others });
  });
  return { summary, story, details };
}

function summaryOf(row) {
  const text = row.text || !row.characters ? oneLine(row.text) : `${count(row.characters)} characters`;
  const where = row.path.split(/[/\\]/).at(-1) || row.language;
  const code = [
    // Its start is cut rather than its end, which stands next to the suggestion.
    element("span", "lead", element("bdi", "", row.line)),
    element("span", "", element("del", "muted", oneLine(row.removed)), element("span", "suggestion", text)),
  ];
  return [
    element("span", "muted time", new Date(row.ts).toLocaleString([], TIME)),
    element("span", "muted where", [row.user, where, row.masking && "masked"].filter(Boolean).join(" · ")),
    element("code", "", ...code),
    element("span", `tag ${row.outcome.endsWith("accepted") ? "good" : ""}`, words(row.reason ?? row.outcome)),
    element("span", "muted number", row.ms == null ? "" : `${ms(row.ms)} ms`),
  ];
}
