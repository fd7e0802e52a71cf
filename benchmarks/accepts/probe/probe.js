// Serves the author's calls on loopback, and writes its port to `probe.port` in the home folder.
const { renameSync, writeFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { homedir } = require("node:os");
const { join } = require("node:path");
const { json } = require("node:stream/consumers");
const vscode = require("vscode");

const run = vscode.commands.executeCommand;
// What an extension does after a key is a chain of round trips to the window, and few in a row change nothing.
const QUIET_TRIPS = 5;

function read() {
  const { document, selection } = vscode.window.activeTextEditor;
  const text = document.getText();
  return [text, [...text.slice(0, document.offsetAt(selection.active))].length];
}

const calls = {
  async open(path, hasPairs) {
    if (vscode.window.activeTextEditor) await run("workbench.action.revertAndCloseActiveEditor");
    for (const name of ["autoClosingBrackets", "autoClosingQuotes"]) {
      await vscode.workspace.getConfiguration("editor").update(name, hasPairs ? undefined : "never", true);
    }
    await vscode.window.showTextDocument(vscode.Uri.file(path));
  },

  async state() {
    let state = read();
    for (let quiet = 0; quiet < QUIET_TRIPS; quiet++) {
      await run("noop");
      if (String(state) !== String((state = read()))) quiet = 0;
    }
    return state;
  },

  moveTo(offset) {
    const editor = vscode.window.activeTextEditor;
    const place = editor.document.positionAt([...editor.document.getText()].slice(0, offset).join("").length);
    editor.selection = new vscode.Selection(place, place);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenter);
  },

  // It resolves once the request that is under way has been answered.
  answered: () => run("editor.action.inlineSuggest.trigger", { explicit: false }),
};

exports.activate = (context) => {
  const server = createServer(async (request, response) => {
    try {
      const [name, ...args] = await json(request);
      response.end(JSON.stringify((await calls[name](...args)) ?? null));
    } catch (error) {
      response.writeHead(500, JSON.stringify(String(error))).end();
    }
  });
  server.listen(0, "127.0.0.1", () => {
    writeFileSync(join(homedir(), "probe.draft"), String(server.address().port));
    renameSync(join(homedir(), "probe.draft"), join(homedir(), "probe.port"));
  });
  context.subscriptions.push({ dispose: () => server.close() });
};
