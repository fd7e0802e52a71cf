import * as vscode from "vscode";
import type { Cut } from "./cuts";
import { Offer } from "./offer";

export const ENTERED = "ghostfill.entered";
// VS Code may still be showing an item of an earlier answer.
const MOST_EARLIER = 8;

/** The suggestions that may be showing. */
export class Offers implements vscode.Disposable {
  /** One that is partly accepted. Its rest is shown without asking the server, which might not repeat it. */
  started?: Offer;
  private latest: Offer[] = [];
  private earlier: Offer[] = [];
  private readonly listener = vscode.workspace.onDidChangeTextDocument((event) => this.follow(event));

  /** The likeliest to be showing comes first. */
  in(document: vscode.TextDocument): Offer[] {
    return [...this.latest, ...this.earlier].filter((each) => each.document === document);
  }

  get first(): Offer | undefined {
    return this.latest[0];
  }

  /** Notes the server's answer, and makes each item report its accept. */
  note(document: vscode.TextDocument, items: vscode.InlineCompletionItem[]): void {
    if (items.length) this.started = undefined;
    this.putFirst(items.map((item) => new Offer(document, item)));
    for (const [at, offer] of this.latest.entries()) items[at]!.command = commandFor(offer, offer.whole);
  }

  restAt(document: vscode.TextDocument, cursor: vscode.Position): vscode.InlineCompletionItem | undefined {
    const offer = this.started;
    const rest = offer?.document === document ? offer.restAt(cursor) : undefined;
    if (!offer || !rest) return undefined;
    this.putFirst([offer]);
    const range = new vscode.Range(cursor, cursor.translate(0, rest.replaces));
    return new vscode.InlineCompletionItem(rest.text, range, commandFor(offer, rest.cut));
  }

  /** Shows another item. VS Code does not tell which is showing, and they often start alike, so keep count. */
  async cycle(command: "showNext" | "showPrevious"): Promise<void> {
    const shown = this.first;
    await vscode.commands.executeCommand(`editor.action.inlineSuggest.${command}`);
    if (!shown) return;
    // If VS Code has asked again, it has put the item that was showing first.
    const all = [shown, ...this.latest.filter((each) => each !== shown && !shown.text.endsWith(each.text))];
    const turn = command === "showNext" ? 1 : -1;
    this.putFirst([...all.slice(turn), ...all.slice(0, turn)]);
  }

  dispose(): void {
    this.listener.dispose();
  }

  private putFirst(offers: Offer[]): void {
    this.earlier = [...this.latest, ...this.earlier].filter((each) => !offers.includes(each)).slice(0, MOST_EARLIER);
    this.latest = offers;
  }

  private follow({ document, contentChanges, reason }: vscode.TextDocumentChangeEvent): void {
    if (reason !== undefined) this.started = undefined;
    for (const offer of new Set([this.started, ...this.latest, ...this.earlier])) {
      if (offer?.document === document) for (const change of contentChanges) offer.follow(change);
    }
  }
}

function commandFor(offer: Offer, cut: Cut): vscode.Command {
  return { title: "Accepted", command: ENTERED, arguments: [offer, cut] };
}
