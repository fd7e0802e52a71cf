import * as vscode from "vscode";

/** The `ghostfill/status` notification. */
export interface Status {
  state: "loading" | "ready" | "unloaded" | "failed";
  model?: string | null;
  device?: string | null;
  step?: string | null;
  percent?: number | null;
  problem?: string | null;
  catalogue?: string[];
  latencyMs?: number;
  silence?: string | null;
}

const SILENCES: Record<string, string> = {
  unsure: "the model was unsure",
  nothing_to_add: "there was nothing to add",
  unbalanced: "it would have unbalanced brackets or quotes",
  breaks_syntax: "it would have broken the syntax",
  ahead_of_code: "the cursor is in the indentation of existing code",
  manual_only: "suggestions come only when asked for",
  language_disabled: "this language is switched off",
  not_ready: "the model is not loaded",
  no_daemon: "the daemon is not running",
};

export class StatusBar implements vscode.Disposable {
  status: Status = { state: "loading" };
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);

  constructor(command: string) {
    this.item.name = "Ghostfill";
    this.item.command = command;
    this.update();
    this.item.show();
  }

  update(status: Status = this.status): void {
    this.status = status;
    const isPaused = vscode.workspace.getConfiguration("ghostfill").get<boolean>("paused");
    const { state, model, device, step, percent, problem, latencyMs, silence } = status;
    const latency = latencyMs === undefined ? "" : `${latencyMs} ms`;
    const where = model ? `${model} on ${device}` : "";

    if (isPaused) this.item.text = "$(debug-pause) Ghostfill paused";
    else if (problem) this.item.text = "$(warning) Ghostfill";
    else if (state === "loading") this.item.text = `$(loading~spin) Ghostfill ${step ? `${percent}%` : ""}`;
    else this.item.text = `$(sparkle) ${[where || "Ghostfill", latency].filter(Boolean).join(" · ")}`;

    // A plain string, so that a model's name or an error is never read as Markdown.
    this.item.tooltip = [
      `Ghostfill: ${isPaused ? "paused" : state}`,
      where,
      step,
      problem,
      latency && `Last answer: ${latency}`,
      silence && `It was empty: ${SILENCES[silence] ?? silence.replaceAll("_", " ")}`,
    ]
      .filter(Boolean)
      .join("\n");
  }

  dispose(): void {
    this.item.dispose();
  }
}
