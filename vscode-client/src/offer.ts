import type * as vscode from "vscode";
import { type Cut, cutsOf, holdsInOrder, type Rest, restOf } from "./cuts";
import { between, type Change, moved, withoutCr } from "./text";

/** One suggestion, and the span of the document that it replaces, which grows as the suggestion is entered. */
export class Offer {
  readonly id: string;
  readonly text: string;
  readonly cuts: Cut[];
  start: number;
  end: number;

  constructor(
    readonly document: vscode.TextDocument,
    item: vscode.InlineCompletionItem,
  ) {
    const [id, closers, pieces] = item.command!.arguments as [string, string, [string, string][]?];
    this.id = id;
    this.text = item.insertText as string;
    // An older program sends no cuts.
    this.cuts = cutsOf(pieces?.length ? pieces : [[this.text.slice(0, this.text.length - closers.length), closers]]);
    this.start = document.offsetAt(item.range!.start);
    this.end = document.offsetAt(item.range!.end);
  }

  get whole(): Cut {
    return this.cuts.at(-1)!;
  }

  follow(change: Change): void {
    this.start = moved(this.start, change, "before");
    this.end = moved(this.end, change, "after");
  }

  /** How much has been entered. Undefined if the cursor is elsewhere, or the span holds other text. */
  typedAt(cursor: vscode.Position): string | undefined {
    const [typed, now] = this.split(cursor) ?? [];
    const fits = typed !== undefined && this.text.startsWith(typed) && holdsInOrder(this.text.slice(typed.length), now!);
    return fits ? typed : undefined;
  }

  restAt(cursor: vscode.Position): Rest | undefined {
    const sides = this.split(cursor);
    return sides && restOf(this.cuts, ...sides);
  }

  isAt({ entered, right }: Cut): boolean {
    return withoutCr(between(this.document, this.start, this.end)) === entered + right;
  }

  /** The span's text on each side of the cursor. */
  split(cursor: vscode.Position): [typed: string, now: string] | undefined {
    const { document, start, end } = this;
    const at = document.offsetAt(cursor);
    if (at < start || at > end) return undefined;
    return [withoutCr(between(document, start, at)), withoutCr(between(document, at, end))];
  }
}
