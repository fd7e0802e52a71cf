import * as vscode from "vscode";

const CLOSERS = /^[)\]}"'`;]*/;

/** The closers right of the cursor after an accept. Offsets count from the document's end, so typing leaves them valid. */
interface Left {
  editor: vscode.TextEditor;
  text: string;
  end: number;
  /** How many the user has typed again, and where the ones to delete start. */
  doubled: number;
  doubledAt: number;
}

/** Puts the cursor before a suggestion's closers, and lets typing pass over them. VS Code does that only for its own. */
export class Closers implements vscode.Disposable {
  private left?: Left;
  private readonly listener = vscode.workspace.onDidChangeTextDocument((event) => this.noteChange(event));

  /** Call this after an accept. Returns whether a cursor has moved. */
  moveBefore(closers: string): boolean {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return false;
    const { document, selections } = editor;
    const text = closers.replaceAll("\n", document.eol === vscode.EndOfLine.CRLF ? "\r\n" : "\n");
    const cursors = selections.map(({ active }) => {
      const start = document.positionAt(document.offsetAt(active) - text.length);
      return document.getText(new vscode.Range(start, active)) === text ? start : active;
    });
    const hasMoved = cursors.some((each, at) => !each.isEqual(selections[at]!.active));
    if (hasMoved) editor.selections = cursors.map((each) => new vscode.Selection(each, each));
    this.left = cursors.length === 1 ? leftAt(editor, cursors[0]!) : undefined;
    return hasMoved;
  }

  dispose(): void {
    this.listener.dispose();
  }

  private noteChange({ document, contentChanges: [change], reason }: vscode.TextDocumentChangeEvent): void {
    const left = this.left;
    if (!change || left?.editor.document !== document) return;
    const after = lengthOf(document) - change.rangeOffset - change.text.length;
    if (reason !== undefined || after < left.end) {
      this.left = undefined;
    } else if (left.doubled && !change.text && after + change.rangeLength === left.doubledAt) {
      [left.doubled, left.doubledAt] = [left.doubled - change.rangeLength, after];
    } else if (!change.rangeLength && after - left.end <= left.text.length) {
      const next = left.text[left.text.length - (after - left.end) + left.doubled];
      if (change.text !== next) return;
      left.doubledAt = after;
      if (++left.doubled === 1) void this.deleteDoubled(left);
    }
  }

  private async deleteDoubled(left: Left): Promise<void> {
    const { document } = left.editor;
    // An edit fails if another key has come meanwhile.
    for (let tries = 0; tries < 10 && left.doubled > 0 && left === this.left; tries++) {
      const start = lengthOf(document) - left.doubledAt;
      const range = new vscode.Range(document.positionAt(start), document.positionAt(start + left.doubled));
      if (!left.text.includes(document.getText(range))) break;
      await left.editor.edit((builder) => builder.delete(range), { undoStopBefore: false, undoStopAfter: false });
    }
    left.doubled = 0;
  }
}

function leftAt(editor: vscode.TextEditor, cursor: vscode.Position): Left {
  const { document } = editor;
  const text = CLOSERS.exec(document.lineAt(cursor).text.slice(cursor.character))![0];
  return { editor, text, end: lengthOf(document) - document.offsetAt(cursor) - text.length, doubled: 0, doubledAt: 0 };
}

function lengthOf(document: vscode.TextDocument): number {
  return document.offsetAt(new vscode.Position(document.lineCount, 0));
}
