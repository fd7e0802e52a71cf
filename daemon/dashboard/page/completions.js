import { count, element, words } from "./dom.js";

const FATES = { select: "accepted", typed_through: "typed through", dismiss: "dismissed" };
const LINES_AROUND = 6;

/** A row that fetches all the records of its completion when it is expanded. */
export function completionRow(row, fetchRecords) {
  const when = new Date(row.ts).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
  const fate = FATES[row.fate] ?? words(row.fate ?? row.silence ?? "shown");
  const summary = element(
    "summary",
    "",
    element("span", "muted", when),
    element("span", "muted", [row.user, row.where.split(/[/\\]/).at(-1)].filter(Boolean).join(" · ")),
    element("code", "", row.line, element("del", "muted", oneLine(row.removed)), element("span", "suggestion", oneLine(row.text))),
    element("span", `tag ${fate === "accepted" ? "good" : ""}`, fate),
    element("span", "muted number", row.ms == null ? "" : `${count(row.ms)} ms`),
  );
  const details = element("details", "", summary);
  details.addEventListener("toggle", async () => {
    if (!details.open) return;
    const parts = await fetchRecords(row).then(describeRecords, (error) => [error.message]);
    details.replaceChildren(summary, element("div", "story", ...parts));
  });
  return details;
}

function describeRecords(records) {
  const events = Object.assign({}, ...records.map((each) => each.event));
  const { completion, outcome } = events;
  if (events.next_edit) return describeNextEdit(events.next_edit, events.next_edit_outcome);
  if (!completion) return ["This record is no longer in the log."];
  const fates = Object.keys(FATES).filter((name) => name in events);
  const { model, protocol, trigger, stop, silence, error, cached, constraint } = completion;
  const context = (completion.context ?? []).flatMap((each) => [element("p", "muted", each.filepath), block(each.body)]);
  const rejected = (completion.rejected ?? []).map((token) => element("code", "tag", token ? JSON.stringify(token) : "end"));
  return [
    part("In place", inPlace(completion, false)),
    part("Outcome", fates.map((name) => FATES[name]).join(", ") || "no feedback", ...(outcome ? [block(outcome.written)] : [])),
    part("Result", facts({ model, protocol, trigger, stop, silence, error, cached, constraint })),
    part("Timings in ms", facts(completion.timings_ms)),
    part("Tokens", facts(completion.tokens)),
    part("Rejected tokens", ...rejected),
    part("Generated", ...(completion.generated ? [block(completion.generated)] : [])),
    part("Context on offer", ...context),
    part("Prompt", ...(completion.prompt ? [block(completion.prompt)] : [])),
  ].flat();
}

function describeNextEdit(proposal, outcome) {
  const { source, probability } = proposal;
  return [
    part("In place", inPlace(proposal, true)),
    part("Outcome", words(outcome?.kind ?? "no feedback")),
    part("Result", facts({ source, probability })),
    part("Timings in ms", facts(proposal.timings_ms)),
  ].flat();
}

function inPlace({ segments, choices, replaces = 0 }, showsRemoved) {
  const [prefix, suffix] = [segments?.prefix ?? "", segments?.suffix ?? ""];
  return element(
    "pre",
    "",
    prefix.split("\n").slice(-LINES_AROUND).join("\n"),
    element("del", "muted", showsRemoved ? suffix.slice(0, replaces) : ""),
    element("span", "suggestion cursor", choices?.[0]?.text ?? ""),
    suffix.slice(replaces).split("\n").slice(0, LINES_AROUND).join("\n"),
  );
}

const oneLine = (text) => text.replaceAll("\n", "⏎");
const block = (text) => element("pre", "", text);

function part(title, ...contents) {
  return [element("h3", "", title), element("div", "", ...(contents.length ? contents : [element("span", "muted", "none")]))];
}

function facts(values) {
  const known = Object.entries(values ?? {}).filter(([, value]) => value != null && value !== false);
  const list = known.map(([name, value]) => element("span", "", element("span", "muted", `${name} `), value === true ? "yes" : String(value)));
  return element("div", "facts", ...list);
}
