import * as vscode from "vscode";
import { closersIn, closes, isInPlace, isKeyword } from "./closerRules";
import { Doubles } from "./doubles";
import { between, type Change, isInIndentation, moved, withEol } from "./text";

interface Closer {
  text: string;
  at: number;
  /** Where the text starts that has been put inside its pair since. */
  inner: number;
}

/** Follows the closers that accepts have left after the cursor, and lets typing pass over them, as over VS Code's own. */
export class Closers implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private doubles?: Doubles;
  /** In the document's order. */
  private pending: Closer[] = [];
  private isAccepting = false;
  private readonly listeners = [
    vscode.workspace.onDidChangeTextDocument((event) => this.follow(event)),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.forgetPassed(textEditor)),
    vscode.window.onDidChangeActiveTextEditor((editor) => {
      // A tab that is shown again has a new editor.
      if (editor && editor.document === this.doubles?.editor.document) this.doubles = new Doubles(editor);
    }),
  ];

  /** `right` now follows each of the cursors. */
  note(editor: vscode.TextEditor, cursors: number[], right: string): void {
    if (this.doubles?.editor.document !== editor.document) this.pending = [];
    if (this.doubles?.editor !== editor) this.doubles = new Doubles(editor);
    const written = withEol(editor.document, right);
    for (const cursor of cursors) {
      this.pending = this.pending.filter(({ at }) => at < cursor || at >= cursor + written.length);
      let inner = cursor;
      for (const { text, at } of closersIn(written)) {
        this.add({ text, at: cursor + at, inner });
        inner = cursor + at + text.length;
      }
    }
    this.changed.fire();
  }

  /** The place past the next closer, if only white space lies before that. */
  pastNext(editor: vscode.TextEditor): vscode.Position | undefined {
    const { document, selection } = editor;
    const closer = this.doubles?.editor === editor ? this.nextAfter(document.offsetAt(selection.active)) : undefined;
    if (!closer) return undefined;
    const end = document.positionAt(closer.at + closer.text.length);
    return /^[;:](?![:=])/.test(document.lineAt(end).text.slice(end.character)) ? end.translate(0, 1) : end;
  }

  /** The edits of `work` are not typing, however they look. */
  async whileAccepting(work: () => Promise<void>): Promise<void> {
    this.isAccepting = true;
    await work().finally(() => (this.isAccepting = false));
  }

  /** Resolves once what has been typed over is gone. */
  async settled(): Promise<void> {
    await this.doubles?.mended;
  }

  dispose(): void {
    for (const each of [this.changed, ...this.listeners]) each.dispose();
  }

  private add(closer: Closer): void {
    this.pending = [...this.pending, closer].toSorted((one, other) => one.at - other.at);
  }

  private nextAfter(offset: number): Closer | undefined {
    const closer = this.pending.find(({ at }) => at >= offset);
    return closer && !this.doubles!.textWithout(offset, closer.at).trim() ? closer : undefined;
  }

  private forgetPassed(editor: vscode.TextEditor): void {
    if (editor === this.doubles?.editor && editor.selections.length === 1 && !this.isAccepting) {
      const cursor = editor.document.offsetAt(editor.selection.start);
      this.pending = this.pending.filter(({ at }) => at >= cursor);
    }
    this.changed.fire();
  }

  private follow(event: vscode.TextDocumentChangeEvent): void {
    const doubles = this.doubles;
    if (doubles?.editor.document !== event.document) return;
    doubles.follow(event);
    const isTyping = event.reason === undefined && !this.isAccepting;
    let typed: { text: string; end: number }[] = [];
    for (const change of event.contentChanges) {
      this.move(change);
      typed = typed.map(({ text, end }) => ({ text, end: moved(end, change, "after") }));
      typed.push({ text: change.text.trimStart(), end: change.rangeOffset + change.text.length });
    }
    if (isTyping) for (const { text, end } of typed) this.passIfTyped(doubles, text, end);
    doubles.mend();
  }

  private move(change: Change): void {
    const end = change.rangeOffset + change.rangeLength;
    this.pending = this.pending.filter(({ text, at }) => end <= at || change.rangeOffset >= at + text.length);
    for (const each of this.pending) {
      each.at = moved(each.at, change, "after");
      each.inner = moved(each.inner, change, "before");
    }
  }

  /** `text` has just been put before `end`: a key, or the end of a closer that VS Code has completed or indented. */
  private passIfTyped(doubles: Doubles, text: string, end: number): void {
    const closer = text ? this.nextAfter(end) : undefined;
    if (!closer?.text.endsWith(text)) return;
    const { document } = doubles.editor;
    const cursor = document.positionAt(end);
    const line = document.lineAt(cursor).text.slice(0, cursor.character);
    // After other code on its line, `if` is a modifier, and opens no block.
    const lead = isInIndentation(document, document.positionAt(closer.inner)) ? "" : ". ";
    const inner = lead + between(document, closer.inner, end);
    if (!isInPlace(closer.text, line, doubles.textWithout(end, closer.at))) return;
    if (!closes(closer.text, inner, document.languageId)) return;

    // VS Code does not always outdent a closer. A keyword may yet turn into a name, which belongs where it is.
    const surplus = cursor.character - closer.text.length - document.positionAt(closer.at).character;
    if (line.trim() === closer.text && surplus > 0 && /^[)\]}<]/.test(closer.text)) {
      doubles.add(end - closer.text.length - surplus, end - closer.text.length);
    }
    this.pass(doubles, closer, end);
    // A tag that the user has made self-closing needs no end tag.
    const next = this.nextAfter(end);
    if (closer.text === ">" && inner.endsWith("/>") && next?.text.startsWith("</")) this.pass(doubles, next, end);
  }

  private pass(doubles: Doubles, closer: Closer, end: number): void {
    const at = this.pending.indexOf(closer);
    this.pending.splice(at, 1);
    const next = this.pending[at];
    if (next) next.inner = Math.min(next.inner, end);
    const restore = (from: number, to: number) => {
      this.add({ ...closer, at: to - closer.text.length });
      // Quick keys may have reached the keyword again.
      this.passIfTyped(doubles, closer.text, from);
    };
    doubles.add(end, closer.at + closer.text.length, isKeyword(closer.text) ? restore : undefined);
  }
}
