import * as vscode from "vscode";
import type { Cut } from "./cuts";
import type { Offer } from "./offer";
import { between, rangeOf, withEol } from "./text";

/**
 * Makes the offer's span read as `cut` has it, and puts the cursor there. So it does at each other cursor that has the
 * same text around it. Returns those cursors' offsets, or nothing if a key has changed the document meanwhile.
 */
export async function enter(editor: vscode.TextEditor, offer: Offer, cut: Cut, isNewUndoStep: boolean): Promise<number[] | undefined> {
  const { document } = editor;
  const [entered, right] = [withEol(document, cut.entered), withEol(document, cut.right)];
  const old = between(document, offer.start, offer.end);
  const head = sharedLength(entered, old, (at) => at);
  const tail = sharedLength(right, old.slice(head), (at) => -1 - at);
  const text = entered.slice(head) + right.slice(0, right.length - tail);

  // These two count from a cursor.
  const cursors = editor.selections.map(({ active }) => document.offsetAt(active));
  const [from, to] = [offer.start + head - cursors[0]!, offer.end - tail - cursors[0]!];
  const around = (cursor: number) => between(document, cursor + Math.min(from, 0), cursor + Math.max(to, 0));
  const alike = cursors.filter((each) => around(each) === around(cursors[0]!));

  if (text || from < to) {
    const replace = (builder: vscode.TextEditorEdit) => {
      for (const each of alike) builder.replace(rangeOf(document, each + from, each + to), text);
    };
    if (!(await editor.edit(replace, { undoStopBefore: isNewUndoStep, undoStopAfter: false }))) return undefined;
  }
  const placed = (cursor: number) =>
    cursor +
    alike.filter((each) => each < cursor).length * (text.length - (to - from)) +
    (alike.includes(cursor) ? from + entered.length - head : 0);
  const selections = cursors.map((each) => document.positionAt(placed(each))).map((each) => new vscode.Selection(each, each));
  // Setting them could undo the move of a key that is on its way here.
  if (selections.some((each, at) => !editor.selections[at]?.isEqual(each))) editor.selections = selections;
  editor.revealRange(selections[0]!);
  return alike.map(placed);
}

function sharedLength(one: string, other: string, index: (count: number) => number): number {
  let count = 0;
  while (count < Math.min(one.length, other.length) && one.at(index(count)) === other.at(index(count))) count++;
  return count;
}
