import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";

const NAME = process.platform === "win32" ? "ghostfill.exe" : "ghostfill";
// Only the package for one platform has it. This file is built into the extension's `dist` folder.
const BUNDLED = join(__dirname, "bundle", "bin");
const INSTALL =
  "Install the extension's package for your platform, or run `scripts/ghostfill install` in a clone of " +
  "Ghostfill, on the machine that holds this workspace. Then run the command Ghostfill: Restart.";

/** The program's path. Throws an error that says how to get it. */
export function findExecutable(configured: string): string {
  const named = configured.trim().replace(/^~(?=[/\\])/, homedir());
  if (named) {
    if (isAbsolute(named) && isProgram(named)) return named;
    throw new Error(`ghostfill.path is "${configured}", which is not a program's absolute path.`);
  }
  // A relative folder on the PATH would let the workspace supply the program.
  const folders = (process.env.PATH ?? "").split(delimiter).filter((each) => isAbsolute(each));
  const candidates = [BUNDLED, ...folders, join(homedir(), ".local", "bin")].map((each) => join(each, NAME));
  const found = candidates.find(isProgram);
  if (found) return found;
  throw new Error(`The ghostfill program was not found. ${INSTALL}`);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
