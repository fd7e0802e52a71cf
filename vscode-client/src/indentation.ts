import * as vscode from "vscode";

/** Tells the server how the editor indents each document, for files that do not show it yet. */
export class Indentation implements vscode.Disposable {
  private readonly sent = new Map<string, string>();
  private readonly listeners = [
    vscode.window.onDidChangeTextEditorOptions(({ textEditor }) => this.send(textEditor.document)),
    // A change of language closes the document too.
    vscode.workspace.onDidCloseTextDocument(({ uri }) => this.sent.delete(uri.toString())),
  ];

  constructor(private readonly notify: (method: string, params: object) => void) {}

  send(document: vscode.TextDocument): void {
    const options = vscode.window.visibleTextEditors.find((each) => each.document === document)?.options;
    if (!options) return;
    const [uri, unit] = [document.uri.toString(), options.insertSpaces ? " ".repeat(Number(options.indentSize)) : "\t"];
    if (this.sent.get(uri) !== unit) this.notify("ghostfill/indentation", { uri, unit });
    this.sent.set(uri, unit);
  }

  /** Call this when a server has started. */
  forget(): void {
    this.sent.clear();
  }

  dispose(): void {
    for (const each of this.listeners) each.dispose();
  }
}
