import * as vscode from "vscode";
import type { Range } from "vscode-languageclient/node";

export type Change = vscode.TextDocumentContentChangeEvent;

export function rangeOf(document: vscode.TextDocument, from: number, to: number): vscode.Range {
  return new vscode.Range(document.positionAt(from), document.positionAt(to));
}

/** With the document's own line ends, so that its length is one in offsets. */
export function between(document: vscode.TextDocument, from: number, to: number): string {
  return from < to ? document.getText(rangeOf(document, from, to)) : "";
}

export function withEol(document: vscode.TextDocument, text: string): string {
  return document.eol === vscode.EndOfLine.CRLF ? text.replaceAll("\n", "\r\n") : text;
}

export function withoutCr(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

export function isInIndentation(document: vscode.TextDocument, cursor: vscode.Position): boolean {
  return !document.lineAt(cursor).text.slice(0, cursor.character).trim();
}

/** Where an offset is after a change. `side` is the side that it takes of text that is put in its place. */
export function moved(offset: number, { rangeOffset, rangeLength, text }: Change, side: "before" | "after"): number {
  if (offset < rangeOffset) return offset;
  if (offset > rangeOffset + rangeLength) return offset + text.length - rangeLength;
  const isAtEnd = rangeLength > 0 && offset === rangeOffset + rangeLength;
  return side === "after" || isAtEnd ? rangeOffset + text.length : rangeOffset;
}

export function fromProtocol({ start, end }: Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}
