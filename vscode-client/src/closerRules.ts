const CLOSER = /\s*("""|'''|<\/[\w.:-]*>|[/?%]>|[%#]\}|\*\/|-->|\w+|\S)/g;
const OPENERS: Record<string, string> = { ")": "(", "]": "[", "}": "{" };
// The lines that open what a keyword closes.
const BLOCKS: Record<string, RegExp> = {
  fi: /\bif\b/,
  done: /\bdo\b/,
  esac: /\bcase\b/,
  end: /^(?!.*\bdo:)(?:(?:\s*|.*[=(]\s*)(?:if|unless|while|until|for|def|class|module|begin|case)\b|.*\b(?:do|function|fn)\b)/,
};
// An apostrophe in a word, or one that starts a lifetime, opens no string.
const STRING = /"[^"\n]*"|`[^`]*`|(?<![&<]|\w\w\w)'[^'\n]*'/g;
const OPEN_STRING = /["`]|(?<![\w&<])'/;
const LONE_APOSTROPHES = new Set(["clojure", "commonlisp", "haskell", "lisp", "ocaml", "racket", "rust", "scheme"]);
const COMMENT = /(?:^|\s)(?:\/\/|\/\*|#|--|;;)/;

/** The closers in `text`, which holds nothing else, and where each is. */
export function closersIn(text: string): { text: string; at: number }[] {
  return [...text.matchAll(CLOSER)].map((each) => ({ text: each[1]!, at: each.index + each[0].length - each[1]!.length }));
}

export function isKeyword(closer: string): boolean {
  return /^\w/.test(closer);
}

/** Whether a closer that now ends `line` may stand for the same one after `gap`, which is white space. */
export function isInPlace(closer: string, line: string, gap: string): boolean {
  if (isKeyword(closer)) return line.trim() === closer;
  if (!gap) return true;
  // A comment may hold any closer, and must not swallow the one below it.
  return !/^[;:,"']$/.test(closer) && !(gap.includes("\n") && COMMENT.test(line));
}

/** Whether `inner`, the text inside a pair, ends with that pair's closer, and not with one for an opener of its own. */
export function closes(closer: string, inner: string, language: string): boolean {
  // In Haskell, a backslash before a bracket starts a function.
  const text = inner.replaceAll(language === "haskell" ? /\\[^(]/g : /\\./g, "_");
  if (!text.endsWith(closer)) return false;
  if (/^["'`]/.test(closer)) return count(text, closer) % 2 === 1;
  if (closer.startsWith("</")) return count(text, closer) > startTags(text, closer.slice(2, -1));
  if (closer === "*/" || closer === "-->") return true;

  const code = text.replaceAll(STRING, "_");
  const line = code.slice(code.lastIndexOf("\n") + 1);
  if (OPEN_STRING.test(LONE_APOSTROPHES.has(language) ? line.replaceAll("'", "") : line)) return false;
  if (isKeyword(closer)) return closesBlock(closer, code);
  const depth = (bracket: string) => count(code, OPENERS[bracket]!) - count(code, bracket);
  if (closer.at(-1)! in OPENERS) return depth(closer.at(-1)!) < 0;
  if (Object.keys(OPENERS).some((each) => depth(each) > 0)) return false;
  if (!closer.endsWith(">")) return true;
  // Arrows, and comparisons in an attribute's braces, are no angle brackets.
  const angles = code.replaceAll(/[-=]>|\{.*\}/g, "_");
  return angles.endsWith(">") && count(angles, ">") > count(angles, "<");
}

function closesBlock(keyword: string, code: string): boolean {
  const lines = code.split("\n").map((each) => each.split(COMMENT, 1)[0]!);
  const opened = lines.filter((each) => BLOCKS[keyword]?.test(each)).length;
  return lines.flatMap((each) => each.split(/[^\w.]+/)).filter((each) => each.split(".", 1)[0] === keyword).length > opened;
}

function startTags(text: string, name: string): number {
  const tags = text.replaceAll("=>", "_").matchAll(/<([\w.:-]*)(?:\s[^<>]*)?(?<!\/)>/g);
  return [...tags].filter((each) => each[1] === name).length;
}

function count(text: string, wanted: string): number {
  return text.split(wanted).length - 1;
}
