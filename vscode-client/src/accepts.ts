import * as vscode from "vscode";
import type { Closers } from "./closers";
import { ContextKey } from "./contextKey";
import { type Cut, nextCut, type Unit } from "./cuts";
import { enter } from "./entering";
import type { Offer } from "./offer";
import type { Offers } from "./offers";

const ACCEPTED = "ghostfill.accepted";
const OWN_COMMANDS: Record<Unit, string> = { word: "acceptNextWord", line: "acceptNextLine" };

/** Accepts that leave balanced text, with the cursor before its closers and the rest still on offer. */
export class Accepts {
  /** Resolves once no accept is half made. */
  settled: Promise<unknown> = Promise.resolve();
  private keys: Promise<unknown> = Promise.resolve();
  private waiting = 0;
  /** The ghost text is gone for a moment after each part, and a quick key must still come here. */
  private readonly isBusy = new ContextKey<boolean>("accepting", false);

  constructor(
    private readonly offers: Offers,
    private readonly closers: Closers,
    private readonly ask: () => Promise<void>,
  ) {}

  part(unit: Unit): Promise<unknown> {
    return this.inTurn(async (editor) => {
      const offer = this.startedIn(editor);
      if (!offer) return this.edit(() => this.begin(editor, unit));
      const [typed] = offer.split(editor.selection.active)!;
      return this.edit(() => this.goTo(editor, offer, nextCut(offer.cuts, typed, unit), true));
    });
  }

  /** For a Tab that comes before the rest is showing. Resolves to whether there was a rest. */
  async rest(): Promise<boolean> {
    let isFound = false;
    await this.inTurn(async (editor) => {
      const offer = this.startedIn(editor);
      isFound = offer !== undefined;
      if (offer) await this.edit(() => this.goTo(editor, offer, offer.restAt(editor.selection.active)!.cut, true));
    });
    return isFound;
  }

  /** VS Code has entered an item by itself. */
  async noteEntered(offer: Offer, cut: Cut): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document !== offer.document || !offer.isAt(cut)) return report(offer, cut);
    const cursor = editor.selection.active;
    await (this.settled = this.goTo(editor, offer, cut, false));
    if (!cursor.isEqual(editor.selection.active)) void this.ask();
  }

  private inTurn(key: (editor: vscode.TextEditor) => Promise<void>): Promise<unknown> {
    this.isBusy.set(++this.waiting > 0);
    const run = async () => {
      await this.settled;
      if (vscode.window.activeTextEditor) await key(vscode.window.activeTextEditor);
    };
    return (this.keys = this.keys.then(run, run).finally(() => this.isBusy.set(--this.waiting > 0)));
  }

  private async edit(work: () => Promise<void>): Promise<void> {
    const done = this.closers.whileAccepting(work);
    this.settled = done.catch(() => {});
    await done;
    if (this.waiting > 1) return;
    const asked = this.ask();
    // The keys stay ours until the rest is showing. The server's answer is not worth that wait.
    if (vscode.window.activeTextEditor && this.startedIn(vscode.window.activeTextEditor)) await asked;
  }

  private startedIn({ document, selection }: vscode.TextEditor): Offer | undefined {
    const offer = this.offers.started;
    return offer?.document === document && offer.restAt(selection.active) ? offer : undefined;
  }

  /** Only VS Code knows whose item is showing. So it accepts a part first, and what it has entered tells which. */
  private async begin(editor: vscode.TextEditor, unit: Unit): Promise<void> {
    const typedIn = (offer: Offer) => offer.typedAt(editor.selection.active);
    const before = new Map(this.offers.in(editor.document).map((each) => [each, typedIn(each)]));
    await vscode.commands.executeCommand(`editor.action.inlineSuggest.${OWN_COMMANDS[unit]}`);
    for (const [offer, typed] of before) {
      if (typed === undefined || (typedIn(offer)?.length ?? 0) <= typed.length) continue;
      // VS Code reports an item that it has entered whole.
      if (!offer.isAt(offer.whole)) await this.goTo(editor, offer, nextCut(offer.cuts, typed, unit), false);
      return;
    }
  }

  private async goTo(editor: vscode.TextEditor, offer: Offer, cut: Cut, isNewUndoStep: boolean): Promise<void> {
    const cursors = await enter(editor, offer, cut, isNewUndoStep);
    if (!cursors) return;
    this.offers.started = cut === offer.whole ? undefined : offer;
    this.closers.note(editor, cursors, cut.right);
    report(offer, cut);
  }
}

/** The server sees a partial accept in the edits. */
function report(offer: Offer, cut: Cut): void {
  if (cut === offer.whole) void vscode.commands.executeCommand(ACCEPTED, offer.id);
}
