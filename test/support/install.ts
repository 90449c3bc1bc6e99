// Installs the programs that the tests need ahead of them, as two installers cannot run at once.

import { programAt } from "../../scripts/programs";
import { postgresPrograms } from "../../scripts/postgres";
import { chromium, installEditor } from "./editor/install";
import { llamaProgram } from "./llama";

await installEditor();
chromium();
postgresPrograms();
programAt("nvim", "nvim=0.12", "NEOVIM");
llamaProgram();
