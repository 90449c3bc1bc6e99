import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { isKind } from "../../../shared/protocol/errors";
import type { Environment } from "../../platform/environment/environment";
import { displayPath, projectRoot, within } from "../../platform/environment/paths";
import { readText } from "../../platform/environment/text";
import type { ContextNote, ContextSource, Step } from "./step";

const NAMES = ["AGENTS.md", "CLAUDE.md"];
const MAX_BYTES = 128 * 1024;

/** The user's instruction files, the project's, and those of each folder in which the model has touched a file. */
export function instructionFiles(): ContextSource {
  const seen = new Set<string>();
  let roots: string[] | undefined;

  return async (step) => {
    const { workDir, roots: others } = step.state;
    const notes = roots ? [] : [userNotes(step)];
    roots ??= [await projectRoot(step.environment, workDir), ...others];
    for (const innermost of [workDir, ...others, ...[...step.conversation.files.keys()].map(dirname)]) {
      const root = !seen.has(innermost) && roots.find((candidate) => within(candidate, innermost) !== undefined);
      if (!root) continue;
      for (const folder of foldersDownTo(root, innermost).filter((folder) => !seen.has(folder))) {
        seen.add(folder);
        notes.push(folderNotes(step, root, folder));
      }
    }
    return (await Promise.all(notes)).flat();
  };
}

async function userNotes({ services: { home, environment } }: Step): Promise<ContextNote[]> {
  const files = [...NAMES.map((name) => join(home, name)), join(homedir(), ".claude", "CLAUDE.md")];
  const notes = files.map(async (file) => ({ key: file, text: await instructionsIn(environment, file) }));
  return distinct(await Promise.all(notes));
}

async function folderNotes({ environment, state }: Step, root: string, folder: string): Promise<ContextNote[]> {
  const { worktree, workDir } = state;
  const notes = NAMES.map(async (name) => {
    const file = join(folder, name);
    let text = await instructionsIn(environment, file, root);
    // A worktree lacks the files that the user has not committed.
    if (!text && worktree?.path === root) {
      text = await instructionsIn(environment, join(worktree.repository, displayPath(root, file)), worktree.repository);
    }
    return { key: displayPath(workDir, file), text };
  });
  return distinct(await Promise.all(notes));
}

/**
 * A project's instruction file is read without approval, so it is skipped if it is a link that leads out of `boundary`.
 */
async function instructionsIn(environment: Environment, path: string, boundary?: string): Promise<string> {
  try {
    const file = await readText(environment, { from: path, path, maxBytes: MAX_BYTES });
    if (!file || (boundary && within(boundary, file.path) === undefined)) return "";
    return file.text.replace(/\r\n?/g, "\n").trim();
  } catch (error) {
    if (isKind(error, "tooLarge")) return "This instruction file is too long to include. Read the parts that you need.";
    throw error;
  }
}

/** Drops empty and duplicate notes, because CLAUDE.md is often a link to AGENTS.md or a copy of it. */
function distinct(notes: ContextNote[]): ContextNote[] {
  return notes.filter(({ text }, index) => text && notes.findIndex((other) => other.text === text) === index);
}

function foldersDownTo(root: string, folder: string): string[] {
  const inner = within(root, folder);
  if (inner === undefined) return [];
  return inner ? [...foldersDownTo(root, dirname(folder)), folder] : [root];
}
