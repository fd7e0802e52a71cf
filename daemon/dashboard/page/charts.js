import { count, element, shape } from "./dom.js";

const [HEIGHT, TOP, BOTTOM, LABEL_WIDTH, DIGIT_WIDTH] = [170, 8, 22, 90, 7.5];
const DAY_MS = 86_400_000;

/** Each series is `{ name, style, value(period) }`. Later bars stand in front of earlier ones. */
export function chart(periods, series, draw, width) {
  const top = roundUp(Math.max(2, ...series.flatMap((each) => periods.map((period) => each.value(period) ?? 0))));
  const left = 12 + DIGIT_WIDTH * count(top).length;
  const step = (width - left) / periods.length;
  const scale = {
    left,
    step,
    width,
    x: (index) => left + (index + 0.5) * step,
    y: (value) => TOP + (HEIGHT - TOP - BOTTOM) * (1 - value / top),
  };
  const drawing = shape(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": series.map((each) => each.name).join(", ") },
    ...[0, top / 2, top].flatMap((value) => gridLine(value, scale)),
    ...timeLabels(periods, scale),
    ...series.flatMap((each) => draw(periods.map(each.value), each.style, scale)),
    ...periods.map((period, index) => tooltip(period, index, series, scale, isHourly(periods))),
  );
  const legend = series.map((each) => element("span", "", element("i", each.style), each.name));
  return [drawing, element("div", "legend", ...legend)];
}

/** The same values, for the keyboard, a touch screen and a screen reader. */
export function valueTable(periods, series) {
  const row = (tag, cells) => element("tr", "", ...cells.map((each) => element(tag, "", each)));
  const rows = periods.map((period) => row("td", [when(period, isHourly(periods)), ...series.map((each) => count(each.value(period)))]));
  return [element("thead", "", row("th", ["", ...series.map((each) => each.name)])), element("tbody", "", ...rows)];
}

const when = (period, hasTime) => new Date(period.ts).toLocaleString([], { dateStyle: "medium", timeStyle: hasTime ? "short" : undefined });

export function bars(values, style, { step, x, y }) {
  return values.map((value, index) =>
    shape("rect", { class: style, x: x(index) - step * 0.38, width: step * 0.76, y: y(value), height: y(0) - y(value), rx: 2 }),
  );
}

/** A period with no completions leaves a gap. */
export function line(values, style, { x, y }) {
  const moves = values.map((value, at) => (value == null ? "" : `${values[at - 1] == null ? "M" : "L"}${x(at)} ${y(value)}`));
  const dots = values.flatMap((value, at) => (value == null ? [] : shape("circle", { class: style, cx: x(at), cy: y(value), r: 2.5 })));
  return [shape("path", { class: style, d: moves.join("") }), ...dots];
}

function gridLine(value, { y, left, width }) {
  return [
    shape("line", { x1: left, x2: width, y1: y(value), y2: y(value) }),
    shape("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, count(value)),
  ];
}

const isHourly = (periods) => periods.at(-1).ts - periods[0].ts < 2 * DAY_MS;

function timeLabels(periods, { x, left, width }) {
  const format = isHourly(periods) ? { hour: "numeric" } : { month: "short", day: "numeric" };
  const labels = Math.min(Math.floor((width - left) / LABEL_WIDTH), periods.length);
  return Array.from({ length: labels }, (_, number) => {
    const index = Math.floor(((number + 0.5) * periods.length) / labels);
    const label = new Date(periods[index].ts).toLocaleString([], format);
    return shape("text", { x: x(index), y: HEIGHT - 4, "text-anchor": "middle" }, label);
  });
}

function tooltip(period, index, series, { step, x }, hasTime) {
  const lines = series.map((each) => `${each.name}: ${count(each.value(period))}`);
  const area = { class: "hover", x: x(index) - step / 2, width: step, y: 0, height: HEIGHT - BOTTOM };
  return shape("rect", area, shape("title", {}, [when(period, hasTime), ...lines].join("\n")));
}

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].map((each) => each * unit).find((each) => each >= value);
}
