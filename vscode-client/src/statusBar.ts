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
  /** A model that would suit the machine better, and is not on disk. */
  offer?: { name: string; megabytes: number } | null;
  latencyMs?: number;
  /** Why the last answer was empty. */
  explanation?: string | null;
}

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
    const { state, model, device, step, percent, problem, offer, latencyMs, explanation } = status;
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
      offer && `${offer.name} (${offer.megabytes} MB) would suit this machine.`,
      latency && `Last answer: ${latency}`,
      explanation && `It was empty. ${explanation}`,
    ]
      .filter(Boolean)
      .join("\n");
  }

  dispose(): void {
    this.item.dispose();
  }
}
