import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ContextNote, ContextSource, Step } from "../../../core/agent/step";
import { readableIn } from "../../../core/approvals/context";
import { findRepository, mayRunPrograms, type Repository } from "../../../core/files/looking-git";
import { branchOf, describeGit, isLarge } from "./git";
import { testCommandOf } from "./test-command";

const PROJECT = "project";
const BRANCH = "git branch";
const GIT = "git status when this was written";
const MAX_ENTRIES = 60;
/** How long one request waits for git. What is not known by then comes with a later request. */
const GIT_WAIT_MS = 1000;
/** Git is slow in a large repository, so there it starts only once the first request is on its way. */
const AFTER_REQUEST_MS = 100;

/** The branch is read in every turn, and the status whenever the branch has moved. The rest is told once. */
export function projectNotes(first: Step): ContextSource {
  const { services, environment, state, conversation } = first;
  const repository = findRepository(environment, state.workDir);
  const isReadable = readableIn(services, state, "Glob");
  const quick = Promise.all([
    conversation.context.has(PROJECT) ? "" : describeFolder(first, isReadable),
    repository.then((found) => found && branchOf(environment, found)),
  ]);
  const toldBranch = conversation.context.get(BRANCH);
  let git: Promise<string> | undefined;

  async function askGit(found: Repository): Promise<string> {
    if ((await mayRunPrograms(environment, found)) && !(await services.workspaces.areTrusted([state.cwd]))) return "";
    return describeGit(environment, found, { workDir: state.workDir, isReadable: await isReadable });
  }

  async function statusSoFar(): Promise<string> {
    const found = await repository;
    if (!found) return "";
    if (!git && (await isLarge(environment, found))) {
      git = sleep(AFTER_REQUEST_MS).then(() => askGit(found).catch(() => ""));
      return "";
    }
    return Promise.race([(git ??= askGit(found)), sleep(GIT_WAIT_MS, "", { ref: false })]);
  }

  return async ({ conversation }) => {
    const [folder, branch] = await quick;
    const status = !conversation.context.has(GIT) || branch !== toldBranch ? await statusSoFar() : "";
    const notes = { [PROJECT]: folder, [BRANCH]: branch, [GIT]: status };
    return Object.entries(notes).flatMap(([key, text]): ContextNote[] => (text ? [{ key, text }] : []));
  };
}

async function describeFolder(
  { environment, state }: Step,
  isReadable: Promise<(path: string) => boolean>,
): Promise<string> {
  const path = state.workDir;
  const [names, mayShow] = await Promise.all([environment.listFolder({ path }), isReadable]);
  const listed = names.filter((name) => name !== ".git" && mayShow(join(path, name)));
  const plainFirst = listed.toSorted((a, b) => Number(a.startsWith(".")) - Number(b.startsWith(".")));
  const entries = plainFirst.slice(0, MAX_ENTRIES).map(async (name) => {
    const { kind } = await environment.resolve({ from: path, path: name });
    return kind === "folder" ? `${name}/` : name;
  });
  const more = listed.length > MAX_ENTRIES ? `, and ${listed.length - MAX_ENTRIES} more` : "";
  const tests = await testCommandOf(environment, path, listed);
  const tree = `The working folder holds: ${(await Promise.all(entries)).join(", ") || "nothing"}${more}`;
  return tests ? `${tree}\nTests: ${tests}` : tree;
}
