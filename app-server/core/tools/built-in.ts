import { bash } from "./bash";
import { edit } from "./edit";
import { glob } from "./glob";
import { grep } from "./grep";
import { read } from "./read";
import { todoWrite } from "./todo-write";
import type { Tool } from "./tool";
import { write } from "./write";

export const builtInTools: Tool[] = [read, glob, grep, edit, write, bash, todoWrite];
