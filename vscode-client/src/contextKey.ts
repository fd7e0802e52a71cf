import * as vscode from "vscode";

/** A value for the key bindings' `when` clauses. */
export class ContextKey<Value> {
  constructor(
    private readonly name: string,
    private value: Value,
  ) {}

  set(value: Value): void {
    if (value !== this.value) void vscode.commands.executeCommand("setContext", `ghostfill.${this.name}`, value);
    this.value = value;
  }
}
