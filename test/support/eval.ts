// A project with cases for `tiller eval`.

import { join } from "node:path";
import type { World } from "./world";

export const CASE_NAMES = ["apples", "pears", "plums"];

/** Gives the world's repository three cases. Each says "Write NAME.txt.", and passes if that file has the word "right". */
export async function addCases(world: World, names = CASE_NAMES) {
  const { folder } = JSON.parse((await world.cli("call", "eval/list", JSON.stringify({ cwd: world.project }))).stdout);
  const commit = world.git("rev-parse", "HEAD");
  for (const name of names)
    world.writeFile(
      join(folder, `${name}.md`),
      caseText({ commit, check: `grep -qw right ${name}.txt` }, `Write ${name}.txt.`),
    );
  return folder;
}

export function caseText(fields: Record<string, string | number>, prompt: string) {
  return ["---", ...Object.entries(fields).map(([key, value]) => `${key}: ${value}`), "---", prompt, ""].join("\n");
}

/** The file that a request to the model is asked to write. Nothing if it is no run of these cases. */
export function fileAskedIn({ messages }) {
  return messages.map(({ role, text }) => role === "user" && /^Write (\w+\.txt)\.$/m.exec(text)?.[1]).find(Boolean);
}
