import * as address from "./address.js";
import { count, element, find, ms, redraw, words } from "./dom.js";
import { describe } from "./record.js";

const TIME = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
const oneLine = (text) => text.replaceAll("\n", "⏎");

// A row keeps its element from one reply to the next, and with it the focus and any selection.
let views = new Map();

export function showRows(rows, fetchRecords) {
  const [list, { open }, earlier] = [find("#rows"), address.read(), views];
  const seen = new Map();
  views = new Map();
  for (const row of rows) {
    // Another program's log may repeat an id.
    seen.set(row.id, (seen.get(row.id) ?? 0) + 1);
    const key = `${seen.get(row.id)} ${row.id}`;
    views.set(key, Object.assign(earlier.get(key) ?? newView(row.id), { row, fetchRecords }));
  }
  for (const [key, view] of earlier) if (!views.has(key)) view.details.remove();
  let next = list.firstChild;
  for (const view of views.values()) {
    if (view.details === next) next = next.nextSibling;
    else list.insertBefore(view.details, next);
    redraw(view.summary, summaryOf(view.row));
    view.details.open = open.includes(view.row.id);
    if (view.details.open) void fill(view);
  }
  find("#no-rows").hidden = rows.length > 0;
  if (!earlier.size) find("#rows details[open]")?.scrollIntoView();
}

function newView(id) {
  const [summary, story] = [element("summary", ""), element("div", "story")];
  const view = { summary, story, details: element("details", "", summary, story) };
  summary.addEventListener("click", (event) => {
    event.preventDefault();
    view.details.open = !view.details.open;
    const others = address.read().open.filter((each) => each !== id);
    address.change({ open: view.details.open ? [...others, id] : others });
  });
  return view;
}

async function fill(view) {
  const { row } = view;
  if (view.filledFrom === row.records) return;
  const reply = await view.fetchRecords(row.id).catch(() => ({}));
  if (!reply.records) return void setTimeout(() => view.details.isConnected && view.details.open && fill(view), 1000);
  view.filledFrom = row.records;
  view.story.replaceChildren(...describe(row, reply));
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
