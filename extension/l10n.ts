// The extension imports `t` from here, so that the translations are loaded before any text is looked up.

import { readFileSync } from "node:fs";
import * as vscode from "vscode";
import { setTranslations } from "../shared/state/language";
import { setMessageTranslations } from "../shared/state/server-messages";

export { t, tCount } from "../shared/state/language";
export { translateMessage } from "../shared/state/server-messages";

/** The table of the server's messages lies beside the editor's own bundle. With no bundle, the language is English. */
export const messageTranslations = JSON.parse(
  vscode.l10n.uri
    ? readFileSync(vscode.l10n.uri.fsPath.replace(/bundle\.l10n(?=\.[\w-]+\.json$)/, "server"), "utf8")
    : "{}",
) as Record<string, string>;

setTranslations(vscode.l10n.bundle ?? {});
setMessageTranslations(messageTranslations);
