import * as vscode from "vscode";

// A later answer still helps the next keystroke.
const WAIT_MS = 80;
const MOST_NAMES = 1000;
// A server that limits its lists stops at a round number, as clangd does at 100.
const ROUND_LIMIT = 50;
const { Text, Keyword, Snippet } = vscode.CompletionItemKind;
const NOT_MEMBERS = new Set([undefined, Text, Keyword, Snippet]);

/**
 * Such a list would steer away from the members that it lacks. The mark alone does not tell:
 * Pyright, gopls and rust-analyzer set it on whole lists, to be asked again at the next key.
 */
function isCutShort({ isIncomplete, items }: vscode.CompletionList): boolean {
  // VS Code adds the file's words and the user's snippets.
  const fromServers = items.filter(({ kind }) => kind !== Text && kind !== Snippet);
  return Boolean(isIncomplete) && fromServers.length % ROUND_LIMIT === 0;
}

/** After a dot, asks the other language servers for the members, and passes them on. */
export class Members {
  private lastPlace = "";

  constructor(private readonly notify: (method: string, params: object) => void) {}

  async send(document: vscode.TextDocument, cursor: vscode.Position): Promise<void> {
    const before = document.lineAt(cursor.line).text.slice(0, cursor.character);
    const dot = before.lastIndexOf(".");
    if (dot < 1 || !/^[\w)\]?]\.\w*$/.test(before.slice(dot - 1))) return;
    const place = JSON.stringify([document.uri.toString(), cursor.line, before.slice(0, dot)]);
    if (place === this.lastPlace) return;
    this.lastPlace = place;
    const asked = this.ask(document.uri, cursor.with({ character: dot + 1 }), place).catch(() => {});
    await Promise.race([asked, new Promise((resolve) => setTimeout(resolve, WAIT_MS))]);
  }

  private async ask(uri: vscode.Uri, position: vscode.Position, place: string): Promise<void> {
    const command = "vscode.executeCompletionItemProvider";
    const list = await vscode.commands.executeCommand<vscode.CompletionList>(command, uri, position, ".");
    if (isCutShort(list) || place !== this.lastPlace) return;
    const names = list.items
      .filter((item) => !NOT_MEMBERS.has(item.kind))
      .flatMap(({ label }) => /^[A-Za-z_]\w*/.exec(typeof label === "string" ? label : label.label) ?? []);
    this.notify("ghostfill/members", {
      textDocument: { uri: uri.toString() },
      position: { line: position.line, character: position.character },
      names: names.slice(0, MOST_NAMES),
    });
  }
}
