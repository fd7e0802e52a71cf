// What an open row shows. The log counts characters in code points, and so does this file.
import { count, element, percent, sentence, words } from "./dom.js";

const [LINES_AROUND, LINE_CHARACTERS] = [5, 120];
const MASKED = "Strings, comments and long numbers are masked. `log_code = true` would keep them.";
const EARLY = "The model began at the key, before the editor asked. The total counts from the request.";
const DOUBTS = {
  not_code: ", since this is not source code in a known language",
  unknown_start: ", since the client's text may start inside a string or a comment",
  broken_literal: ", since a string or a comment lacks its start or its end",
  too_large: ", since the file is too large to mask",
};
const block = (text) => element("pre", "", text);
const slice = (text, start, end) => [...text].slice(start, end).join("");

export function describe(row, logsCode) {
  const { records, explanation } = row;
  const events = records.map((each) => each.event);
  const last = Object.assign({}, ...events);
  const answered = last.completion ?? last.next_edit;
  if (!answered) return [paragraph("This record cannot be read.")];
  const text = last.extend?.written || answered.choices?.[0]?.text || "";
  const { segments, prompt, error, model, protocol, trigger, stop, cached, constraint, source, probability } = answered;
  const hasCode = Boolean(text || prompt || segments?.prefix || segments?.suffix);
  const time = new Date(row.ts).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  const context = (answered.context ?? []).flatMap((each) =>
    each.body
      ? [element("p", "muted", each.filepath), block(each.body)]
      : [element("p", "muted", `${each.filepath}, ${count(each.characters ?? 0)} characters`)],
  );
  const rejected = (answered.rejected ?? []).map((token) => element("code", "tag", token ? JSON.stringify(token) : "end"));
  return [
    part("Request", facts({ time, path: row.path || null, language: row.language, user: row.user, id: row.id })),
    part("In place", hasCode ? inPlace(answered, text) : paragraph(whyNoCode(logsCode, answered)), hasCode && answered.masking && paragraph(MASKED)),
    part("Why silent", explanation && paragraph(explanation), error && block(error)),
    part("Outcome", !row.reason && words(row.outcome === "shown" ? "no feedback" : row.outcome)),
    part("Taken", row.outcome === "partly_accepted" && taken(text, events.flatMap((each) => each.select ?? []))),
    part("You wrote", last.outcome?.written && block(last.outcome.written)),
    part("The gate", last.completion && gateDecision(answered)),
    part("Result", facts({ source, probability, model, protocol, trigger, stop, cached, constraint })),
    part("Timings in ms", answered.timings_ms && facts(answered.timings_ms), beganEarly(answered) && paragraph(EARLY)),
    part("Tokens", answered.tokens && facts(answered.tokens)),
    part("Rejected tokens", ...rejected),
    part("Generated", answered.generated && block(answered.generated)),
    part("Context on offer", ...context),
    part("Prompt", prompt && block(prompt)),
  ].flat();
}

const beganEarly = ({ trigger, timings_ms: timings }) => trigger === "automatic" && timings?.model > timings?.total;

function whyNoCode(logsCode, { tokens, cached, characters, masking }) {
  if (masking) return `No text is logged${DOUBTS[masking] ?? ""}. \`log_code = true\` would keep it.`;
  if (!logsCode) return "The code is not logged, because `log_code = false`.";
  if (tokens?.prompt || cached || characters) return "The code is not logged: `log_code` was false here, or the log has been scrubbed.";
  return "The code is not logged for a request that was declined.";
}

function inPlace({ segments, prompt, replaces = 0, source, trigger }, text) {
  const suffix = segments?.suffix ?? "";
  // Plain text and chat have only a prompt.
  const prefix = (trigger === null ? prompt : segments?.prefix) ?? "";
  const above = prefix.split("\n").slice(-LINES_AROUND);
  const below = slice(suffix, replaces).split("\n").slice(0, LINES_AROUND);
  const isLong = (line) => [...line].length > LINE_CHARACTERS;
  return element(
    "pre",
    "place",
    above.map((line) => (isLong(line) ? `…${slice(line, -LINE_CHARACTERS)}` : line)).join("\n"),
    element("del", "muted", source ? slice(suffix, 0, replaces) : ""),
    element("span", "suggestion cursor", text),
    below.map((line) => (isLong(line) ? `${slice(line, 0, LINE_CHARACTERS)}…` : line)).join("\n"),
  );
}

/** Tabby's clients do not say how much they took, which is the first line. */
function taken(text, selects) {
  if (!text && selects.some((each) => each.characters == null)) return "Its first line";
  const firstLine = [...text.split("\n")[0]].length;
  const parts = [];
  let [at, total] = [0, 0];
  for (const { characters = firstLine, end = at + characters } of selects) {
    parts.push(slice(text, at, end - characters), element("mark", "", slice(text, end - characters, end)));
    [at, total] = [end, total + characters];
  }
  return text ? element("pre", "muted", ...parts, slice(text, at)) : `${count(total)} characters`;
}

function gateDecision({ gate, cached, trigger }) {
  if (!gate) return cached ? "The rest of an earlier suggestion needs no new decision." : "No text reached it.";
  if (trigger === "invoked") return "You asked, so the text is shown however unsure the model is.";
  const first = `The first word was ${percent(gate.acceptance ?? gate.probability, 1)} likely to be right`;
  if (!gate.show) return `Hidden. ${first}, and no length was expected to save enough keys.`;
  const extent = gate.reason ? "Shown up to a doubtful word" : "Shown";
  return `${extent}. ${first}, and the whole suggestion ${percent(gate.probability, 1)}.`;
}

const paragraph = (text) => element("p", "", ...sentence(text));

function part(title, ...contents) {
  const filled = contents.filter(Boolean);
  return filled.length ? [element("h3", "", title), element("div", "", ...filled)] : [];
}

function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value != null && value !== false);
  const list = known.map(([name, value]) => element("span", "", element("span", "muted", `${name} `), value === true ? "yes" : String(value)));
  return element("div", "facts", ...list);
}
