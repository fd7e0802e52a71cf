import * as vscode from "vscode";
import type { ApplyWorkspaceEditParams, Middleware } from "vscode-languageclient/node";
import { Closers } from "./closers";
import { Members } from "./members";

const ACCEPTED = "ghostfill.accepted";

/** What the protocol leaves to the editor: longer suggestions, the cursor, and imports. */
export class Suggestions {
  readonly closers = new Closers();
  private isRefreshing = false;
  private held = "";
  private readonly members: Members;

  constructor(notify: (method: string, params: object) => void) {
    this.members = new Members(notify);
  }

  readonly middleware: Middleware = {
    provideInlineCompletionItems: async (document, position, context, token, next) => {
      const { Automatic } = vscode.InlineCompletionTriggerKind;
      const triggerKind = this.isRefreshing ? Automatic : context.triggerKind;
      this.isRefreshing = false;
      if (triggerKind === Automatic && this.isHeld(document, position)) return [];
      await this.members.send(document, position);
      return next(document, position, { ...context, triggerKind }, token);
    },
    executeCommand: (command, args, next) => {
      if (command === ACCEPTED && this.closers.moveBefore(String(args[1] ?? ""))) void this.askAsTyping("trigger");
      return next(command, args);
    },
    workspace: { handleApplyEdit: async (params) => ({ applied: await joinLastUndoStep(params) }) },
  };

  /** Show nothing at this place until the user types. */
  hold(document: vscode.TextDocument, position: vscode.Position): void {
    this.held = placeOf(document, position);
  }

  isHeld(document: vscode.TextDocument, position: vscode.Position): boolean {
    return this.held === placeOf(document, position);
  }

  /** VS Code keeps the suggestion that is showing first in its list, so the longer one is next. */
  async showExtended(uri: string): Promise<void> {
    if (uri === vscode.window.activeTextEditor?.document.uri.toString()) await this.askAsTyping("showNext");
  }

  /** Runs one of VS Code's commands, which would otherwise ask as if the user had. */
  private async askAsTyping(command: "trigger" | "showNext"): Promise<void> {
    this.isRefreshing = true;
    try {
      await vscode.commands.executeCommand(`editor.action.inlineSuggest.${command}`);
    } finally {
      this.isRefreshing = false;
    }
  }
}

function placeOf({ uri, version }: vscode.TextDocument, { line, character }: vscode.Position): string {
  return JSON.stringify([uri.toString(), version, line, character]);
}

/** Applies imports so that one undo takes them back together with the suggestion. */
async function joinLastUndoStep({ edit }: ApplyWorkspaceEditParams): Promise<boolean> {
  const editor = vscode.window.activeTextEditor;
  const edits = editor && edit.changes?.[editor.document.uri.toString()];
  if (!edits) return false;
  const apply = (builder: vscode.TextEditorEdit) => {
    for (const { range, newText } of edits) {
      const { start, end } = range;
      builder.replace(new vscode.Range(start.line, start.character, end.line, end.character), newText);
    }
  };
  return editor.edit(apply, { undoStopBefore: false, undoStopAfter: false });
}
