/** A place where an accept may stop: the suggestion's text up to the cursor, and what must then follow the cursor. */
export interface Cut {
  entered: string;
  right: string;
}

/** Ghost text that leads to a cut. It replaces some characters right of the cursor. */
export interface Rest {
  cut: Cut;
  text: string;
  replaces: number;
}

export type Unit = "word" | "line";

const NEXT: Record<Unit, RegExp> = { word: /^\s*(?:[\p{L}\p{N}_]+|\S)/u, line: /^\s*[^\n]*\S/ };

export function cutsOf(pieces: [piece: string, right: string][]): Cut[] {
  let entered = "";
  return pieces.map(([piece, right]) => ({ entered: (entered += piece), right }));
}

/** The first cut at or after the end of the word, or of the non-blank line, that follows `typed`. */
export function nextCut(cuts: Cut[], typed: string, unit: Unit): Cut {
  const last = cuts.at(-1)!;
  const step = NEXT[unit].exec(last.entered.slice(typed.length))?.[0].length ?? Infinity;
  return cuts.find(({ entered }) => entered.length >= typed.length + step) ?? last;
}

/** As much as ghost text can show, which only adds, and only on the cursor's line. `now` follows the cursor. */
export function restOf(cuts: Cut[], typed: string, now: string): Rest | undefined {
  const line = firstLine(now);
  const below = now.slice(line.length);
  for (const cut of cuts.toReversed()) {
    if (!cut.entered.startsWith(typed)) break;
    const target = cut.entered.slice(typed.length) + cut.right;
    if (target === now) break;
    if (!target.endsWith(below)) continue;
    const body = target.slice(0, target.length - below.length);
    if (holdsInOrder(firstLine(body), line)) return { cut, text: body, replaces: line.length };
    if (body.endsWith(line)) return { cut, text: body.slice(0, -line.length), replaces: 0 };
  }
  return undefined;
}

export function holdsInOrder(text: string, wanted: string): boolean {
  let found = 0;
  for (let at = 0; at < text.length; at++) if (text[at] === wanted[found]) found++;
  return found === wanted.length;
}

function firstLine(text: string): string {
  return text.split("\n", 1)[0]!;
}
