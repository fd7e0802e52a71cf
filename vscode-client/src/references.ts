import * as vscode from "vscode";
import type { Server } from "./server";

const REST_MS = 250;
const MOST_REFERENCES = 5000;
const NAME = /[\p{L}_][\p{L}\p{N}_]*/u;

/** On a declaration, asks the other language servers for its references, before a rename breaks them. */
export class References implements vscode.Disposable {
  private readonly listener: vscode.Disposable;
  private timer?: NodeJS.Timeout;
  private lastPlace = "";
  private editedAt = 0;

  constructor(
    private readonly server: Server,
    private readonly onSent: () => void,
  ) {
    this.listener = vscode.Disposable.from(
      vscode.workspace.onDidChangeTextDocument(({ contentChanges }) => {
        if (contentChanges.length) this.editedAt = Date.now();
      }),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor, selections: [selection] }) => {
        clearTimeout(this.timer);
        // A move that typing has caused comes after the change.
        if (!selection || (selection.isEmpty && Date.now() - this.editedAt < REST_MS)) return;
        const isWord = textEditor.document.getWordRangeAtPosition(selection.start, NAME)?.isEqual(selection);
        this.timer = setTimeout(() => void this.ask(textEditor.document, selection.start).catch(() => {}), isWord ? 0 : REST_MS);
      }),
    );
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.listener.dispose();
  }

  private async ask(document: vscode.TextDocument, cursor: vscode.Position): Promise<void> {
    const { uri, version } = document;
    const settings = vscode.workspace.getConfiguration("ghostfill");
    const word = document.getWordRangeAtPosition(cursor, NAME);
    const place = JSON.stringify([uri.toString(), version, word?.start]);
    if (!word || place === this.lastPlace || !settings.get("nextEdit") || settings.get("paused")) return;
    this.lastPlace = place;
    const name = document.getText(word);
    const { executeCommand } = vscode.commands;
    // A search is costly, so it is made only for a declaration.
    const definitions = await executeCommand<(vscode.Location | vscode.LocationLink)[]>("vscode.executeDefinitionProvider", uri, word.start);
    if (version !== document.version || !definitions.some((each) => isAt(each, uri, word))) return;
    const found = await executeCommand<vscode.Location[]>("vscode.executeReferenceProvider", uri, word.start);
    const references = found
      .slice(0, MOST_REFERENCES)
      .map((each) => ({ uri: each.uri.toString(), line: each.range.start.line, character: each.range.start.character }));
    this.server.notify("ghostfill/references", { uri: uri.toString(), line: word.start.line, name, references });
    this.onSent();
  }
}

function isAt(found: vscode.Location | vscode.LocationLink, uri: vscode.Uri, word: vscode.Range): boolean {
  const [there, range] = "uri" in found ? [found.uri, found.range] : [found.targetUri, found.targetSelectionRange ?? found.targetRange];
  return there.toString() === uri.toString() && range.isSingleLine && range.contains(word);
}
