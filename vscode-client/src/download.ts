import * as vscode from "vscode";
import type { Status } from "./statusBar";

/** Shows the model's download as a notification, whose Cancel button pauses it. */
export class Download {
  private shown?: { report: (step: string, percent: number) => void; end: () => void };
  private isPaused = false;

  constructor(private readonly send: (paused: boolean) => void) {}

  update({ step, percent }: Status): void {
    if (step && !this.isPaused) {
      this.shown ??= this.show();
      this.shown.report(step, percent ?? 0);
    } else if (!step) {
      this.shown?.end();
      this.shown = undefined;
      this.isPaused = false;
    }
  }

  private show(): NonNullable<Download["shown"]> {
    let progress: vscode.Progress<{ message: string; increment: number }> | undefined;
    let done = 0;
    let finish: (() => void) | undefined;
    const finished = new Promise<void>((resolve) => (finish = resolve));
    const options = { location: vscode.ProgressLocation.Notification, title: "Ghostfill", cancellable: true };
    void vscode.window.withProgress(options, (reporter, cancellation) => {
      progress = reporter;
      cancellation.onCancellationRequested(() => void this.pause());
      return finished;
    });
    return {
      report(step, percent) {
        progress?.report({ message: `${step}: ${percent}%`, increment: percent - done });
        done = percent;
      },
      end: () => finish?.(),
    };
  }

  private async pause(): Promise<void> {
    this.isPaused = true;
    this.send(true);
    const message = "The model's download is paused. What has arrived is kept.";
    if (await vscode.window.showInformationMessage(message, "Resume")) this.send(false);
  }
}
