import * as vscode from "vscode";

export interface ProposedEdit {
  id: string;
  range: vscode.Range;
  text: string;
}

const color = (name: string) => new vscode.ThemeColor(name);

/** Draws a proposed edit in place, and a hint at the cursor while that place is off screen. */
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
    editor.setDecorations(this.removed, edit && !edit.range.isEmpty ? [edit.range] : []);
    editor.setDecorations(this.added, edit?.text ? [addition(editor.document, edit)] : []);
    editor.setDecorations(this.hint, edit && !isOnScreen(editor, edit) ? [hint(editor, edit)] : []);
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

function hint({ document, selection }: vscode.TextEditor, { range }: ProposedEdit): vscode.DecorationOptions {
  const arrow = range.start.line < selection.active.line ? "↑" : "↓";
  return after(document.lineAt(selection.active.line).range.end, `${arrow} Tab to line ${range.start.line + 1}`);
}

function after(place: vscode.Position, contentText: string): vscode.DecorationOptions {
  return { range: new vscode.Range(place, place), renderOptions: { after: { contentText } } };
}
