import * as vscode from "vscode";

export interface ProposedEdit {
  id: string;
  range: vscode.Range;
  text: string;
  /** Set if it is in another file. */
  file?: vscode.Uri;
  /** A note on the edits that follow it. */
  more: string;
  /** After how many of its characters the user is to write something. */
  cursor: number | null;
}

const color = (name: string) => new vscode.ThemeColor(name);

/** Draws a proposed edit in place, with a hint beside it, or at the cursor while that place is not on screen. */
export class DiffView implements vscode.Disposable {
  private readonly removed = vscode.window.createTextEditorDecorationType({
    backgroundColor: color("diffEditor.removedTextBackground"),
    textDecoration: "line-through",
  });
  private readonly added = vscode.window.createTextEditorDecorationType({
    after: { backgroundColor: color("diffEditor.insertedTextBackground"), color: color("editor.foreground") },
  });
  private readonly hint = vscode.window.createTextEditorDecorationType({
    after: { color: color("editorCodeLens.foreground"), margin: "0 0 0 2em", fontStyle: "italic" },
  });

  draw(editor: vscode.TextEditor, edit?: ProposedEdit): void {
    const here = edit?.file ? undefined : edit;
    editor.setDecorations(this.removed, here && !here.range.isEmpty ? [here.range] : []);
    editor.setDecorations(this.added, here?.text ? [addition(editor.document, here)] : []);
    editor.setDecorations(this.hint, edit ? [hint(editor, edit)] : []);
  }

  dispose(): void {
    for (const each of [this.removed, this.added, this.hint]) each.dispose();
  }
}

export function isOnScreen(editor: vscode.TextEditor, { range: { start } }: ProposedEdit): boolean {
  return editor.visibleRanges.some((each) => each.start.line <= start.line && start.line <= each.end.line);
}

/** A decoration cannot add lines, so new ones follow the line above, and are whole in a hover. */
function addition(document: vscode.TextDocument, { range, text }: ProposedEdit): vscode.DecorationOptions {
  const isWholeLines = range.end.character === 0 && text.endsWith("\n");
  const isBelow = isWholeLines && range.end.line > 0;
  const place = isBelow ? document.lineAt(range.end.line - 1).range.end : range.end;
  const joined = (isBelow ? `\n${text.slice(0, -1)}` : text).replaceAll(/\n\s*/g, " ⏎ ");
  const hoverMessage = text.includes("\n") ? new vscode.MarkdownString().appendCodeblock(text, document.languageId) : undefined;
  // Plain spaces would collapse.
  return { ...after(place, joined.replaceAll(/[ \t]/g, "\u00a0")), hoverMessage };
}

function hint(editor: vscode.TextEditor, edit: ProposedEdit): vscode.DecorationOptions {
  const [cursor, { line }] = [editor.selection.active.line, edit.range.start];
  const isShown = !edit.file && isOnScreen(editor, edit);
  const there = edit.file ? `→ Tab to ${vscode.workspace.asRelativePath(edit.file)}:` : `${line < cursor ? "↑" : "↓"} Tab to line `;
  const parts = [isShown ? "Tab" : `${there}${line + 1}`, edit.more];
  return after(editor.document.lineAt(isShown ? line : cursor).range.end, parts.filter(Boolean).join(" · "));
}

function after(place: vscode.Position, contentText: string): vscode.DecorationOptions {
  return { range: new vscode.Range(place, place), renderOptions: { after: { contentText } } };
}
