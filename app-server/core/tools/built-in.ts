import { bashInput, bashOutput, killShell } from "./background";
import { bash, bashWithoutSandbox } from "./bash";
import { edit } from "./edit";
import { glob } from "./glob";
import { grep } from "./grep";
import { notebookEdit } from "./notebook-edit";
import { applyPatch } from "./patch/apply-patch";
import { askUserQuestion, exitPlanMode } from "./questions";
import { read } from "./read";
import { readOutput } from "./spill";
import { todoWrite } from "./todo-write";
import type { Tool } from "./tool";
import { write } from "./write";

export const builtInTools = (hasSandbox: boolean): Tool[] => [
  read,
  glob,
  grep,
  edit,
  write,
  applyPatch,
  notebookEdit,
  hasSandbox ? bash : bashWithoutSandbox,
  bashOutput,
  bashInput,
  killShell,
  readOutput,
  todoWrite,
  askUserQuestion,
  exitPlanMode,
];
