import * as vscode from "vscode";
import type { TextEdit } from "vscode-languageclient/node";
import type { Server } from "./server";
import { fromProtocol } from "./text";

interface FileEdits {
  uri: string;
  edits: (TextEdit & { line: string })[];
}

/** Takes all that is left of a rename. Each file gets a tab and one undo step, and stays unsaved. */
export async function finishRename(server: Server): Promise<void> {
  const uri = vscode.window.activeTextEditor?.document.uri.toString();
  const files = (uri && (await server.request<FileEdits[]>("ghostfill/restOfRename", { uri }))) || [];
  const skipped = [];
  let places = 0;
  for (const file of files) {
    if (await apply(file).catch(() => false)) places += file.edits.length;
    else skipped.push(vscode.workspace.asRelativePath(vscode.Uri.parse(file.uri)));
  }
  if (skipped.length) {
    void vscode.window.showWarningMessage(`Renamed ${places} more, but not in ${skipped.join(", ")}: changed meanwhile, or read-only.`);
  } else {
    vscode.window.setStatusBarMessage(places ? `Renamed ${places} more` : "No rename that is certain is under way", 5000);
  }
}

async function apply({ uri, edits }: FileEdits): Promise<boolean> {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
  if (edits.some(({ range, line }) => document.lineAt(range.start.line).text !== line)) return false;
  const change = new vscode.WorkspaceEdit();
  for (const { range, newText } of edits) change.replace(document.uri, fromProtocol(range), newText);
  return vscode.workspace.applyEdit(change);
}
