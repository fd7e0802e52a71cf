import * as vscode from "vscode";
import type { ApplyWorkspaceEditParams, Middleware } from "vscode-languageclient/node";
import { Accepts } from "./accepts";
import { Closers } from "./closers";
import { Indentation } from "./indentation";
import { Members } from "./members";
import { Offers } from "./offers";
import { fromProtocol } from "./text";

// Without a provider, VS Code would not ask again where only the cursor has moved.
const AS_TYPING = { explicit: false, providerId: "ghostfill.ghostfill:*" };

/** What the protocol leaves to the editor: longer suggestions, accepts in parts, the cursor, and imports. */
export class Suggestions implements vscode.Disposable {
  readonly offers = new Offers();
  readonly closers = new Closers();
  readonly accepts = new Accepts(this.offers, this.closers, () => this.ask());
  readonly indentation: Indentation;
  private readonly answered = new vscode.EventEmitter<void>();
  readonly onDidAnswer = this.answered.event;
  private isRefreshing = false;
  private held = "";
  private readonly members: Members;

  constructor(private readonly notify: (method: string, params: object) => void) {
    this.members = new Members(notify);
    this.indentation = new Indentation(notify);
  }

  readonly middleware: Middleware = {
    provideInlineCompletionItems: async (document, position, context, token, next) => {
      const { Automatic } = vscode.InlineCompletionTriggerKind;
      const triggerKind = this.isRefreshing ? Automatic : context.triggerKind;
      this.isRefreshing = false;
      const { version } = document;
      const isStale = () => token.isCancellationRequested || document.version !== version;
      await this.accepts.settled;
      if (isStale()) return [];
      if (triggerKind === Automatic && this.isHeld(document, position)) return [];
      const rest = triggerKind === Automatic && !context.selectedCompletionInfo && this.offers.restAt(document, position);
      if (rest) {
        this.answered.fire();
        return [rest];
      }
      this.indentation.send(document);
      await this.members.send(document, position);
      const answer = await next(document, position, { ...context, triggerKind }, token);
      if (isStale()) return [];
      const items = Array.isArray(answer) ? answer : (answer?.items ?? []);
      this.offers.note(document, items);
      this.answered.fire();
      return items;
    },
    workspace: {
      handleApplyEdit: async (params) => {
        await this.accepts.settled;
        return { applied: await joinLastUndoStep(params) };
      },
    },
  };

  /** Asks at the cursor, as typing does. */
  ask(): Promise<void> {
    return this.askAsTyping("trigger", AS_TYPING);
  }

  /** Lets the server start on a place before the first keystroke there. */
  prepareAt({ document }: vscode.TextEditor, { line, character }: vscode.Position): void {
    this.indentation.send(document);
    this.notify("ghostfill/cursor", { uri: document.uri.toString(), position: { line, character } });
  }

  /** Lets the server read what is on screen, where the next click is likely to go. */
  reportScreen(editor: vscode.TextEditor | undefined): void {
    const [first, last] = [editor?.visibleRanges[0], editor?.visibleRanges.at(-1)];
    if (!editor || editor !== vscode.window.activeTextEditor || !first || !last) return;
    const uri = editor.document.uri.toString();
    this.notify("ghostfill/screen", { uri, firstLine: first.start.line, lastLine: last.end.line });
  }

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

  dispose(): void {
    for (const each of [this.offers, this.closers, this.indentation, this.answered]) each.dispose();
  }

  /** Runs one of VS Code's commands, which would otherwise ask as if the user had. */
  private async askAsTyping(command: "trigger" | "showNext", ...args: object[]): Promise<void> {
    this.isRefreshing = true;
    try {
      await vscode.commands.executeCommand(`editor.action.inlineSuggest.${command}`, ...args);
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
    for (const { range, newText } of edits) builder.replace(fromProtocol(range), newText);
  };
  return editor.edit(apply, { undoStopBefore: false, undoStopAfter: false });
}
