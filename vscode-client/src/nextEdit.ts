import * as vscode from "vscode";
import type { Command, Range } from "vscode-languageclient/node";
import { ContextKey } from "./contextKey";
import { DiffView, isOnScreen, type ProposedEdit } from "./diffView";
import type { Server } from "./server";
import { isInIndentation, fromProtocol } from "./text";

interface Reply {
  isIncomplete?: boolean;
  edits: { text: string; range: Range; command: Command; textDocument: { uri: string }; more: string; cursor: number | null }[];
}

const PAUSE_MS = 250;
const MOST_DIAGNOSTICS = 50;

/** Asks for the next edit in pauses. Tab jumps to it, and then applies it. */
export class NextEdit implements vscode.Disposable {
  private readonly view = new DiffView();
  private readonly listeners: vscode.Disposable[];
  private shown?: { editor: vscode.TextEditor; version: number; edit: ProposedEdit };
  private timer?: NodeJS.Timeout;
  /** Counts what makes a reply stale. */
  private round = 0;
  /** The active document, once there are changes and until the user dismisses an edit in it. */
  private edited?: vscode.TextDocument;
  /** Whether anything has been changed, which may lead to an edit in any file. */
  private hasChanges = false;
  /** Set from an accept until the next reply, so that a quick Tab is not typed instead. */
  private isAwaited = false;
  private keys: Promise<unknown> = Promise.resolve();
  private readonly context = new ContextKey<string>("nextEdit", "");

  constructor(private readonly server: Server) {
    this.listeners = [
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length) this.noteChange(document);
      }),
      vscode.languages.onDidChangeDiagnostics(({ uris }) => {
        const isHere = uris.some((uri) => uri.toString() === this.edited?.uri.toString());
        if (isHere && !this.shown) this.askAgain();
      }),
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        this.edited = this.hasChanges ? editor?.document : undefined;
        this.clear();
        this.askAgain();
      }),
      vscode.window.onDidChangeTextEditorSelection(() => this.draw()),
      vscode.window.onDidChangeTextEditorVisibleRanges(() => this.draw()),
    ];
  }

  /** Each press waits for the one before it. */
  advance(): Promise<unknown> {
    return (this.keys = this.keys.catch(() => {}).then(() => this.jumpOrApply()));
  }

  askAgain(): void {
    if (this.edited && !this.isAwaited) this.askLater(PAUSE_MS);
  }

  dismiss(): void {
    if (this.shown) this.server.notify("ghostfill/dismissNextEdit", { id: this.shown.edit.id });
    this.edited = undefined;
    this.clear();
  }

  clear(): void {
    this.round++;
    clearTimeout(this.timer);
    if (this.shown) this.view.draw(this.shown.editor);
    this.shown = undefined;
    this.draw();
  }

  dispose(): void {
    clearTimeout(this.timer);
    for (const each of [this.view, ...this.listeners]) each.dispose();
  }

  private noteChange(document: vscode.TextDocument): void {
    if (document !== vscode.window.activeTextEditor?.document) return;
    // An edit that was showing may still stand, if the typing agrees with it.
    const delayMs = this.shown ? 0 : PAUSE_MS;
    [this.edited, this.hasChanges] = [document, true];
    this.clear();
    if (!this.isAwaited) this.askLater(delayMs);
  }

  private askLater(delayMs: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.ask(), delayMs);
  }

  private async ask(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !vscode.workspace.getConfiguration("ghostfill").get("nextEdit")) return;
    const { document } = editor;
    const [round, version] = [++this.round, document.version];
    const reply = await this.server.request<Reply>("textDocument/copilotInlineEdit", {
      textDocument: { uri: document.uri.toString(), version },
      position: plain(editor.selection.active),
      context: { triggerKind: 2, diagnostics: errorsIn(document) },
    });
    // In a large workspace, the search for references takes several requests.
    if (reply?.isIncomplete && round === this.round) return this.askLater(0);
    const found = reply?.edits[0];
    if (!found || round !== this.round || version !== document.version) return;
    const { text, more, cursor, textDocument } = found;
    const file = textDocument.uri === document.uri.toString() ? undefined : vscode.Uri.parse(textDocument.uri);
    const edit = { id: String(found.command.arguments?.[0]), range: fromProtocol(found.range), text, file, more, cursor };
    this.shown = { editor, version, edit };
    this.draw();
  }

  private async jumpOrApply(): Promise<unknown> {
    const shown = this.shown;
    if (!shown || shown.version !== shown.editor.document.version || this.isIndenting(shown.editor)) {
      return vscode.commands.executeCommand("tab");
    }
    const { editor, edit } = shown;
    const { line } = editor.selection.active;
    const isThere = line >= edit.range.start.line && line <= edit.range.end.line && isOnScreen(editor, edit);
    if (!edit.file && !isThere) return this.moveTo(editor, edit.range.start);
    this.isAwaited = true;
    try {
      await (edit.file ? this.goToFile(edit.file, edit.range.start) : this.apply(editor, edit));
    } finally {
      this.isAwaited = false;
      this.draw();
    }
  }

  /** The edit is asked for again there, since that file's text may have changed. */
  private async goToFile(file: vscode.Uri, place: vscode.Position): Promise<void> {
    const editor = await vscode.window.showTextDocument(file, { selection: new vscode.Range(place, place) });
    this.moveTo(editor, place);
    await this.ask();
  }

  private async apply(editor: vscode.TextEditor, edit: ProposedEdit): Promise<void> {
    // `edit` fails if the document has changed since this process last heard of it.
    if (!(await editor.edit((builder) => builder.replace(edit.range, edit.text)))) return;
    this.moveTo(editor, endOf(edit));
    if (edit.cursor === null) return this.ask();
    // What goes here is for the user to write, with ghost text.
    this.clear();
    void vscode.commands.executeCommand("editor.action.inlineSuggest.trigger");
  }

  private moveTo(editor: vscode.TextEditor, place: vscode.Position): void {
    // Ghost text at the new place would take the next Tab.
    this.server.suggestions.hold(editor.document, place);
    editor.selection = new vscode.Selection(place, place);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    this.draw();
  }

  private draw(): void {
    let context = this.isAwaited ? "tab" : "";
    if (this.shown) {
      const { editor, edit } = this.shown;
      this.view.draw(editor, edit);
      context = this.isIndenting(editor) ? "shown" : "tab";
    }
    this.context.set(context);
  }

  /** With only white space left of the cursor, Tab indents, unless a jump has put the cursor there. */
  private isIndenting({ document, selection }: vscode.TextEditor): boolean {
    return isInIndentation(document, selection.active) && !this.server.suggestions.isHeld(document, selection.active);
  }
}

function endOf({ range: { start }, text, cursor }: ProposedEdit): vscode.Position {
  const lines = (cursor === null ? text.replace(/\n$/, "") : Array.from(text).slice(0, cursor).join("")).split("\n");
  return new vscode.Position(start.line + lines.length - 1, (lines.length > 1 ? 0 : start.character) + lines.at(-1)!.length);
}

function plain({ line, character }: vscode.Position): object {
  return { line, character };
}

function errorsIn(document: vscode.TextDocument): object[] {
  return vscode.languages
    .getDiagnostics(document.uri)
    .filter(({ severity }) => severity === vscode.DiagnosticSeverity.Error)
    .slice(0, MOST_DIAGNOSTICS)
    .map(({ range, message }) => ({ range: { start: plain(range.start), end: plain(range.end) }, message }));
}
