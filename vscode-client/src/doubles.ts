import * as vscode from "vscode";
import { between, type Change, moved, rangeOf, withEol } from "./text";

// An edit fails if another key has come meanwhile. Each later key starts the tries again.
const MOST_TRIES = 10;

interface Span {
  from: number;
  to: number;
  text: string;
}

/** A keyword that has been typed over, until the next key shows that it was not the start of a name, as `fi` is of `file`. */
interface Keyword {
  at: number;
  /** With the white space before it. */
  text: string;
  isWanted: boolean;
  onBack: (from: number, to: number) => void;
}

/** Deletes closers that the user has typed again. An extension hears of a key only once it is in the document. */
export class Doubles {
  mended: Promise<void> = Promise.resolve();
  private spans: Span[] = [];
  private keyword?: Keyword;
  private isMending = false;

  constructor(readonly editor: vscode.TextEditor) {}

  /** `onBack` is for a keyword, and is told its span if it has to be put back. */
  add(from: number, to: number, onBack?: (from: number, to: number) => void): void {
    const { document } = this.editor;
    if (onBack) {
      this.keyword = { at: from, text: this.textWithout(from, to), isWanted: false, onBack };
      // At the document's end a line break stays, since putting the keyword back needs a character after the cursor.
      if (!between(document, to, to + 2)) from += between(document, from, to).indexOf("\n") + 1;
    }
    this.spans = this.spans.filter((each) => each.to <= from || each.from >= to);
    this.spans.push({ from, to, text: between(document, from, to).trim() });
    this.spans.sort((one, other) => one.from - other.from);
  }

  /** The text as it will be once the doubles are gone. */
  textWithout(from: number, to: number): string {
    let text = "";
    for (const each of this.spans.filter((span) => span.to > from && span.from < to)) {
      text += between(this.editor.document, from, each.from);
      from = each.to;
    }
    return text + between(this.editor.document, from, to);
  }

  follow({ document, contentChanges, reason }: vscode.TextDocumentChangeEvent): void {
    if (reason !== undefined) [this.spans, this.keyword] = [[], undefined];
    for (const change of contentChanges) {
      for (const each of this.spans) [each.from, each.to] = [moved(each.from, change, "after"), moved(each.to, change, "before")];
      if (this.keyword) this.followKeyword(this.keyword, change);
    }
    this.spans = this.spans.filter(({ from, to, text }) => from < to && between(document, from, to).trim() === text);
  }

  mend(): void {
    if (this.isMending || !(this.spans.length || this.keyword?.isWanted)) return;
    this.isMending = true;
    // The edit fails for good once the editor is closed.
    this.mended = this.tryToMend()
      .catch(() => {})
      .finally(() => (this.isMending = false));
  }

  private followKeyword(keyword: Keyword, change: Change): void {
    if (change.text && !keyword.isWanted) {
      keyword.isWanted = change.rangeOffset === keyword.at && /^[\w=]/.test(change.text);
      if (!keyword.isWanted) this.keyword = undefined;
    }
    keyword.at = moved(keyword.at, change, "after");
  }

  private async tryToMend(): Promise<void> {
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const { version } = this.editor.document;
      if (this.spans.length) await this.edit((builder) => this.deleteSpans(builder));
      else if (this.keyword?.isWanted) await this.putBack(this.keyword);
      else return;
      if (this.editor.document.version !== version) tries = 0;
    }
  }

  private deleteSpans(builder: vscode.TextEditorEdit): void {
    for (const { from, to } of this.spans) builder.delete(rangeOf(this.editor.document, from, to));
  }

  private async putBack(keyword: Keyword): Promise<void> {
    const { document } = this.editor;
    const { at, text } = keyword;
    // Replacing the next character leaves the cursor where it is, which inserting does not.
    const eol = withEol(document, "\n");
    const range = rangeOf(document, at, at + (between(document, at, at + eol.length) === eol ? eol.length : 1));
    if (!(await this.edit((builder) => builder.replace(range, text + document.getText(range))))) return;
    if (range.isEmpty) this.editor.selection = new vscode.Selection(range.start, range.start);
    this.keyword = undefined;
    keyword.onBack(at, at + text.length);
  }

  private edit(change: (builder: vscode.TextEditorEdit) => void): Thenable<boolean> {
    return this.editor.edit(change, { undoStopBefore: false, undoStopAfter: false });
  }
}
