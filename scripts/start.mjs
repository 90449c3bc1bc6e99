// `npm start [folder]` builds Tiller from a fresh clone, installs it in the user's editor, and opens the editor.

import { statSync } from "node:fs";
import { resolve } from "node:path";
import { EDITOR_COMMANDS, findEditor, findProgram, runOrExit } from "./editors.mjs";

const npm = findProgram("npm") ?? "npm";
const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  console.log("Installing.");
  // No package needs its install script, and better-sqlite3's fails without Python and make.
  runOrExit(npm, ["ci", "--ignore-scripts", "--include=dev", "--loglevel=error"]);
}
runOrExit(npm, ["run", "package"]);

const vsix = resolve("tiller.vsix");
const editor = findEditor();
if (editor) {
  runOrExit(editor.path, ["--install-extension", vsix, "--force"]);
  console.log(`\nTiller is installed. Opening ${editor.name}: look for Tiller in the activity bar.`);
  const folder = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? ".");
  runOrExit(editor.path, editor.isWeb ? ["--open", folder] : [folder]);
} else {
  console.log(`
Tiller is built, but no editor was found on the PATH (${process.env.TILLER_EDITOR ?? EDITOR_COMMANDS}).

  In VS Code or Cursor, run "Extensions: Install from VSIX…" and choose
    ${vsix}
  Or install an editor, and run npm start again.
  Or use the command line: node dist/server/tiller.cjs --help`);
}
