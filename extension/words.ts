// The host takes its words from here, so that the language is set before any of them is chosen.

import * as vscode from "vscode";
import { setTranslations } from "../shared/state/language";

export { t, tCount } from "../shared/state/language";

setTranslations(vscode.l10n.bundle ?? {});
