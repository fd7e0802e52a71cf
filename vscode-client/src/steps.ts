import * as vscode from "vscode";
import { ContextKey } from "./contextKey";
import type { NextEdit } from "./nextEdit";
import type { Suggestions } from "./suggestions";
import { isInIndentation } from "./text";

// The server takes an earlier move for the last edit's own, and starts no work there.
const PAUSE_MS = 350;

/** Tab steps past a closer that Ghostfill wrote, and the next suggestion is ready there. */
export class Steps implements vscode.Disposable {
  private readonly mayStep = new ContextKey<boolean>("beforeCloser", false);
  private readonly listeners: vscode.Disposable[];
  private keys: Promise<unknown> = Promise.resolve();
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly suggestions: Suggestions,
    private readonly nextEdit: NextEdit,
  ) {
    this.listeners = [
      suggestions.closers.onDidChange(() => this.update()),
      suggestions.onDidAnswer(() => this.noteAnswer()),
      vscode.window.onDidChangeActiveTextEditor(() => this.update()),
    ];
  }

  /** Each press waits for the one before it. The key's context lags, so this falls back to what else Tab does. */
  tab(): Promise<unknown> {
    const { accepts, closers } = this.suggestions;
    const run = async () => {
      await accepts.settled;
      await closers.settled();
      const editor = vscode.window.activeTextEditor;
      const place = editor && this.placeIn(editor);
      if (!place) return this.nextEdit.advance();
      editor.selection = new vscode.Selection(place, place);
      editor.revealRange(editor.selection);
      void this.suggestions.ask();
    };
    return (this.keys = this.keys.then(run, run));
  }

  dispose(): void {
    clearTimeout(this.timer);
    for (const each of this.listeners) each.dispose();
  }

  private placeIn(editor: vscode.TextEditor): vscode.Position | undefined {
    const { document, selection, selections } = editor;
    if (selections.length > 1 || !selection.isEmpty || isInIndentation(document, selection.active)) return undefined;
    // After a jump to a next edit, Tab applies that edit.
    return this.suggestions.isHeld(document, selection.active) ? undefined : this.suggestions.closers.pastNext(editor);
  }

  private update(): void {
    const editor = vscode.window.activeTextEditor;
    const offer = this.suggestions.offers.first;
    // A second Tab may come before this process has heard of the accept.
    const isComing = offer?.whole.right && offer.document === editor?.document && offer.typedAt(editor.selection.active) !== undefined;
    this.mayStep.set(Boolean(isComing || (editor && this.placeIn(editor))));
  }

  private noteAnswer(): void {
    this.update();
    clearTimeout(this.timer);
    const editor = vscode.window.activeTextEditor;
    if (!editor || this.suggestions.offers.first) return;
    const { version } = editor.document;
    this.timer = setTimeout(() => {
      const place = editor === vscode.window.activeTextEditor && version === editor.document.version && this.placeIn(editor);
      if (place) this.suggestions.prepareAt(editor, place);
    }, PAUSE_MS);
  }
}
