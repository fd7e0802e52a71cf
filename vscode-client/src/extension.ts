import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import { NextEdit } from "./nextEdit";
import { ENTERED } from "./offers";
import { References } from "./references";
import { finishRename } from "./rename";
import { Server } from "./server";
import { StatusBar } from "./statusBar";
import { Steps } from "./steps";

interface Command {
  command: string;
  title: string;
}

let running: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const log = vscode.window.createOutputChannel("Ghostfill", { log: true });
  const statusBar = new StatusBar("ghostfill.menu");
  const server = (running = new Server(statusBar, log));
  const nextEdit = new NextEdit(server);
  const { suggestions } = server;
  const { accepts, offers } = suggestions;
  const steps = new Steps(suggestions, nextEdit);
  const commands: Record<string, () => unknown> = {
    acceptWord: () => accepts.part("word"),
    acceptLine: () => accepts.part("line"),
    showNext: () => offers.cycle("showNext"),
    showPrevious: () => offers.cycle("showPrevious"),
    acceptRest: async () => (await accepts.rest()) || steps.tab(),
    stepPastCloser: () => steps.tab(),
    menu: () => showMenu(context.extension.packageJSON.contributes.commands as Command[]),
    toggle: () => toggle("paused"),
    toggleNextEdit: () => toggle("nextEdit"),
    "nextEdit.advance": () => nextEdit.advance(),
    "nextEdit.dismiss": () => nextEdit.dismiss(),
    finishRename: () => finishRename(server),
    trigger: () => vscode.commands.executeCommand("editor.action.inlineSuggest.trigger"),
    chooseModel: () => chooseModel(server, statusBar),
    restart: () => restart(server),
    openLog: () => openLog(server, log),
  };
  context.subscriptions.push(
    log,
    statusBar,
    nextEdit,
    new References(server, () => nextEdit.askAgain()),
    suggestions,
    steps,
    vscode.commands.registerCommand(ENTERED, accepts.noteEntered, accepts),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`ghostfill.${name}`, run)),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (!change.affectsConfiguration("ghostfill")) return;
      statusBar.update();
      nextEdit.clear();
      offers.started = undefined;
      server.sendSettings();
      if (change.affectsConfiguration("ghostfill.path")) await server.stop().then(() => server.start());
    }),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor, selections: [selection] }) => {
      if (selection?.isEmpty) suggestions.prepareAt(textEditor, selection.active);
    }),
    vscode.window.onDidChangeTextEditorVisibleRanges(({ textEditor }) => suggestions.reportScreen(textEditor)),
    vscode.window.onDidChangeActiveTextEditor((editor) => suggestions.reportScreen(editor)),
  );
  await server.start();
  suggestions.reportScreen(vscode.window.activeTextEditor);
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

async function showMenu(commands: Command[]): Promise<void> {
  const choice = await vscode.window.showQuickPick(commands.map((each) => ({ ...each, label: each.title })));
  if (choice) await vscode.commands.executeCommand(choice.command);
}

async function toggle(name: string): Promise<void> {
  const section = vscode.workspace.getConfiguration("ghostfill");
  const isGlobal = section.inspect(name)?.workspaceValue === undefined;
  await section.update(name, !section.get<boolean>(name), isGlobal);
}

async function chooseModel(server: Server, statusBar: StatusBar): Promise<void> {
  const { catalogue = [], model, offer } = statusBar.status;
  const other = "Another model...";
  const offered = (label: string) => (label === offer?.name ? `would suit this machine, ${offer.megabytes} MB` : "");
  const items = [...catalogue, other].map((label) => ({ label, description: label === model ? "in use" : offered(label) }));
  let name = (await vscode.window.showQuickPick(items, { title: "Model, for every editor" }))?.label;
  if (name === other) {
    const prompt = "owner/repo[:file] on Hugging Face, or the absolute path of a GGUF file";
    name = (await vscode.window.showInputBox({ prompt }))?.trim();
  }
  if (name) server.notify("ghostfill/chooseModel", { name });
}

async function restart(server: Server): Promise<void> {
  await server.stop();
  // If the program is missing, starting says so.
  await server.run("stop").catch(() => "");
  await server.start();
}

async function openLog(server: Server, channel: vscode.LogOutputChannel): Promise<void> {
  const paths = JSON.parse(await server.run("status", "--json")) as { events: string; log: string };
  const latest = existsSync(paths.events) ? readdirSync(paths.events).toSorted().at(-1) : undefined;
  const items = [
    ...(latest ? [{ label: "Completions", description: join(paths.events, latest) }] : []),
    ...(existsSync(paths.log) ? [{ label: "Daemon", description: paths.log }] : []),
    { label: "Extension", description: "" },
  ];
  const choice = await vscode.window.showQuickPick(items, { title: "Which log?" });
  if (choice?.description) await vscode.window.showTextDocument(vscode.Uri.file(choice.description));
  else if (choice) channel.show();
}
