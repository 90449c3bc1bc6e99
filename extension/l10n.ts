// The extension imports `t` from here, so that the translations are loaded before any text is looked up.

import * as vscode from "vscode";
import { setTranslations } from "../shared/state/language";

export { t, tCount } from "../shared/state/language";

setTranslations(vscode.l10n.bundle ?? {});
