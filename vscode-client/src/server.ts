import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as vscode from "vscode";
import { LanguageClient, RevealOutputChannelOn, State } from "vscode-languageclient/node";
import { Download } from "./download";
import { findExecutable } from "./executable";
import type { Status, StatusBar } from "./statusBar";
import { Suggestions } from "./suggestions";

// Other schemes are output panels, old revisions and other input boxes than the commit message's.
const SCHEMES = ["file", "untitled", "vscode-notebook-cell", "vscode-vfs", "vscode-scm"];

/** The `ghostfill lsp` process, and the other commands of the same program. */
export class Server {
  readonly suggestions = new Suggestions((method, params) => this.notify(method, params));
  private readonly download = new Download((paused) => this.notify("ghostfill/download", { paused }));
  private client?: LanguageClient;

  constructor(
    private readonly statusBar: StatusBar,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  async start(): Promise<void> {
    try {
      const { suggestions } = this;
      const client = new LanguageClient(
        "ghostfill",
        "Ghostfill",
        { command: executable(), args: ["lsp"], options: { cwd: homedir() } },
        {
          documentSelector: SCHEMES.map((scheme) => ({ scheme })),
          initializationOptions: () => ({ ...settings(), status: true, plugin: true, editsInOtherFiles: true }),
          middleware: suggestions.middleware,
          outputChannel: this.log,
          revealOutputChannelOn: RevealOutputChannelOn.Never,
        },
      );
      client.onNotification("ghostfill/status", (status: Status) => {
        this.statusBar.update(status);
        this.download.update(status);
      });
      client.onNotification("ghostfill/extended", ({ uri }: { uri: string }) => suggestions.showExtended(uri));
      client.onDidChangeState(({ newState }) => {
        if (newState === State.Running) suggestions.indentation.forget();
      });
      this.client = client;
      await client.start();
    } catch (error) {
      const problem = error instanceof Error ? error.message : String(error);
      this.statusBar.update({ state: "failed", problem });
      void vscode.window.showWarningMessage(problem);
    }
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    this.download.update({ state: "unloaded" });
    await client?.dispose().catch((error: unknown) => this.log.warn(String(error)));
  }

  sendSettings(): void {
    this.notify("workspace/didChangeConfiguration", { settings: { ghostfill: settings() } });
  }

  notify(method: string, params: object): void {
    if (this.client?.isRunning()) void this.client.sendNotification(method, params);
  }

  /** Undefined if the server is not running, or fails. */
  async request<Result>(method: string, params: object): Promise<Result | undefined> {
    if (!this.client?.isRunning()) return undefined;
    return this.client.sendRequest<Result>(method, params).catch(() => undefined);
  }

  /** What `ghostfill ARGS` prints, whatever its exit status. */
  run(...args: string[]): Promise<string> {
    return new Promise((resolve) => {
      execFile(executable(), args, { cwd: homedir() }, (_error, stdout) => resolve(stdout));
    });
  }
}

function executable(): string {
  // Only the user's own value: a workspace must never choose what runs.
  const configured = vscode.workspace.getConfiguration("ghostfill").inspect<string>("path");
  return findExecutable(configured?.globalValue ?? "");
}

function settings(): object {
  const section = vscode.workspace.getConfiguration("ghostfill");
  const names = ["paused", "manualOnly", "nextEdit", "disabledLanguages"];
  // These follow config.toml unless they are set here.
  const chosen = ["suggestInComments", "suggestInStrings", "maxLines", "length"].map((name) => {
    const values = section.inspect(name);
    return [name, values?.workspaceValue ?? values?.globalValue];
  });
  return Object.fromEntries([...names.map((name) => [name, section.get(name)]), ...chosen]);
}
