// Keeping the row that is being read still: as rows arrive, and across reload and Back.
import { find } from "./dom.js";

history.scrollRestoration = "manual";

const topOf = (row) => row.getBoundingClientRect().top;
const isInView = (row) => row.getBoundingClientRect().bottom > 0 && topOf(row) < innerHeight;
const allRows = () => [...document.querySelectorAll("#rows details")];

/** An open row in view, or one that has the focus. Else the first in view, unless that is the newest. */
export function rowBeingRead() {
  const rows = find("main").hidden ? [] : allRows();
  const marked = rows.find((each) => each.open && isInView(each)) ?? rows.find((each) => each.contains(document.activeElement) && isInView(each));
  return marked ?? (rows.length && topOf(rows[0]) < 0 ? rows.find(isInView) : undefined);
}

export function keepingPlace(redraw) {
  // The filters stay put too, as the tables above them grow.
  const anchors = [rowBeingRead(), scrollY > 0 && isInView(find("search")) && find("search")].filter(Boolean);
  const tops = anchors.map(topOf);
  redraw();
  const kept = anchors.findIndex((each) => each.isConnected);
  if (kept >= 0) scrollToShow(anchors[kept], tops[kept]);
}

function scrollToShow(element, top) {
  const wanted = scrollY + topOf(element) - top;
  // A short page cannot scroll that far.
  document.body.style.minHeight = `${Math.ceil(wanted + innerHeight)}px`;
  if (Math.abs(wanted - scrollY) >= 0.5) scrollTo({ top: wanted, behavior: "instant" });
}

// Browsers limit how often the history may be written, so it holds only a key.
function storageKey() {
  if (!history.state) history.replaceState(`place ${Date.now()} ${Math.random()}`, "");
  return history.state;
}

export function savePlace() {
  const row = rowBeingRead();
  sessionStorage.setItem(storageKey(), JSON.stringify({ key: row?.dataset.row, top: row && topOf(row), scrolled: scrollY }));
}

export function restorePlace() {
  const saved = JSON.parse(sessionStorage.getItem(storageKey()));
  const row = allRows().find((each) => each.dataset.row === saved?.key);
  if (row) scrollToShow(row, saved.top);
  else if (saved) scrollTo({ top: saved.scrolled, behavior: "instant" });
  else find("#rows details[open]")?.scrollIntoView();
}
