import * as vscode from "vscode";

/** The closers that accepted suggestions have left right of the cursor. */
interface Left {
  editor: vscode.TextEditor;
  text: string;
  /** How far they start from the document's end, which typing before them does not change. */
  fromEnd: number;
  /** How many of them the user has typed again, and are yet to be deleted. */
  doubled: number;
}

/** Puts the cursor before a suggestion's closers, and lets typing pass over them. VS Code does that only for its own. */
export class Closers implements vscode.Disposable {
  private left?: Left;
  private readonly listener = vscode.workspace.onDidChangeTextDocument((event) => this.noteChange(event));

  /** Returns whether a cursor has moved. */
  moveBefore(closers: string): boolean {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !closers) return false;
    const { document, selections } = editor;
    const text = closers.replaceAll("\n", document.eol === vscode.EndOfLine.CRLF ? "\r\n" : "\n");
    const moved = selections.map((selection) => {
      const start = document.positionAt(document.offsetAt(selection.active) - text.length);
      return document.getText(new vscode.Range(start, selection.active)) === text ? new vscode.Selection(start, start) : selection;
    });
    if (moved.every((each, at) => each === selections[at])) return false;
    editor.selections = moved;
    const fromEnd = lengthOf(document) - document.offsetAt(moved[0]!.active);
    // The closers of an earlier suggestion may follow these, or be among them.
    const [end, outer] = [fromEnd - text.length, this.left?.editor === editor ? this.left : undefined];
    const more = outer && outer.fromEnd >= end ? outer.text.slice(outer.fromEnd - end) : "";
    this.left = moved.length === 1 ? { editor, text: text + more, fromEnd, doubled: 0 } : undefined;
    return true;
  }

  dispose(): void {
    this.listener.dispose();
  }

  private noteChange({ document, contentChanges: [change], reason }: vscode.TextDocumentChangeEvent): void {
    const left = this.left;
    if (!change || left?.editor.document !== document) return;
    const after = lengthOf(document) - change.rangeOffset - change.text.length;
    if (left.doubled && !change.text && after + change.rangeLength === left.fromEnd) {
      const deleted = change.rangeLength;
      Object.assign(left, { text: left.text.slice(deleted), fromEnd: after, doubled: left.doubled - deleted });
    } else if (reason !== undefined || (after < left.fromEnd && document.getText(rangeOf(left, left.text.length)) !== left.text)) {
      this.left = undefined;
    } else if (after === left.fromEnd && !change.rangeLength && change.text === left.text[left.doubled] && change.text.trim()) {
      if (++left.doubled === 1) void this.deleteDoubled(left);
    }
  }

  private async deleteDoubled(left: Left): Promise<void> {
    // An edit fails if another key has come meanwhile.
    for (let tries = 0; tries < 10 && left.doubled > 0 && left === this.left; tries++) {
      const range = rangeOf(left, left.doubled);
      await left.editor.edit((builder) => builder.delete(range), { undoStopBefore: false, undoStopAfter: false });
    }
  }
}

function rangeOf({ editor: { document }, fromEnd }: Left, length: number): vscode.Range {
  const start = lengthOf(document) - fromEnd;
  return new vscode.Range(document.positionAt(start), document.positionAt(start + length));
}

function lengthOf(document: vscode.TextDocument): number {
  return document.offsetAt(new vscode.Position(document.lineCount, 0));
}
