// Saves a goal that was reached as an evaluation case.

import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { stringify } from "yaml";
import type { EvalCase } from "../../../../shared/features/eval/protocol";
import { filesNamedBy, isTestFile } from "../../../../shared/features/goals/state";
import { TillerError } from "../../../../shared/protocol/errors";
import type { FileImage } from "../../../../shared/protocol/file-changes";
import type { SessionState } from "../../../../shared/protocol/session";
import { textHead } from "../../../../shared/util/truncate";
import { EXPIRED, loadImage, readRecords } from "../../../core/files/records";
import type { Services } from "../../../core/services";
import { Checkout } from "../../../platform/environment/checkout";
import { requireFolder, within } from "../../../platform/environment/paths";
import { withFolderMoved } from "../../workspace/worktrees";
import { DEFAULT_TIMEOUT_SECONDS, describeCase, casesFolderOf, type Case } from "./cases";
import { createCommit } from "./repository-copy";
import { problemOfCase, requireSandbox } from "./grade";
import { repositoryOf } from "./origin";

const NAME_WORDS = 6;
const NAME_CHARACTERS = 60;

interface Change {
  before: FileImage | null;
  after: FileImage | null;
}

export async function saveGoal(
  services: Services,
  state: SessionState,
  { name: given, isSandboxed, signal }: { name?: string; isSandboxed: boolean; signal: AbortSignal },
): Promise<EvalCase> {
  const { environment } = services;
  const { goal } = state;
  if (goal?.status !== "complete")
    refuse(goal ? "This session's goal has not been reached." : "This session has no goal. Set one with /goal.");
  const { check, objective, criteria, checkTimeoutSeconds: timeoutSeconds } = goal;
  if (!check) refuse("A model judged this goal, and a case needs a check command.");
  const project = await requireFolder(environment, state.cwd);
  const folder = await casesFolderOf(services, { cwd: project });
  const name = nameOf(given, objective);
  const file = join(folder, `${name}.md`);
  if (await environment.stamp({ path: file }))
    throw new TillerError("alreadyExists", `${file} exists. Give another name.`);
  const { repository, prefix } = await repositoryOf(environment, project);
  if (isSandboxed) await requireSandbox(services);

  const changes = await changesOf(services, state, state.worktree?.path ?? repository);
  const { head, commit, fixCommit } = await commitsOf(services, state, repository, changes);
  const prompt = [objective, criteria.map((criterion) => `- ${criterion}`).join("\n")].join("\n\n").trim();
  const testCase: Case = {
    name,
    file,
    commit,
    fixCommit,
    prompt,
    timeoutSeconds,
    editable: [],
    // The check's paths are made relative, since running it in the user's own checkout would prove nothing.
    check: [state.workDir, project].reduce((text, path) => withFolderMoved(text, path, "."), check),
    layers: { files: new Map(), hidden: new Map(), fix: new Map() },
  };
  const plan = { project, testCase, origin: { repository, prefix, commit, fixCommit }, isSandboxed, signal };
  let problem = await problemOfCase(services, plan);
  // A check such as `node report.js | grep Total` names the very file that is to be fixed.
  const filesUnderTest = filesNamedBy(testCase.check).filter((one) => changes.has(prefix + one) && !isTestFile(one));
  if (problem && filesUnderTest.length) {
    testCase.editable = filesUnderTest;
    problem = await problemOfCase(services, plan);
  }
  if (problem) refuse(problem);

  // The two commits may hold uncommitted files, so only the user's own commit beneath them gets a ref.
  const user = new Checkout(environment, repository);
  await user.holdOnTopOf("evals", [fixCommit], head);
  await user.text(["update-ref", `refs/tiller-evals/${basename(folder).slice(-8)}/${name}`, head]);
  const content = { bytes: Buffer.from(textOf(testCase)), mode: "file" } as const;
  await environment.writeFiles({ callId: randomUUID(), writes: [{ path: file, ifVersion: null, content }] });
  return describeCase(testCase);
}

/** Each file that the goal changed, as it was before and after, by its path relative to `root`. */
async function changesOf({ store }: Services, { sessionId }: SessionState, root: string): Promise<Map<string, Change>> {
  const events = await store.eventsAfter(sessionId, 0);
  const setAt = events.findLast(({ type }) => type === "goal.set")?.seq;
  const reachedAt = events.findLast((event) => event.type === "goal.checked" && event.passed)?.seq ?? Infinity;
  const changes = new Map<string, Change>();
  for (const record of await readRecords(store, sessionId, ["files.changed"], setAt)) {
    if (record.seq > reachedAt || record.origin === "review") continue;
    for (const { path, before, after } of record.changes) {
      const name = within(root, path);
      if (name) changes.set(name, { before, ...changes.get(name), after });
    }
  }
  return changes;
}

/** Commits the current files, including uncommitted ones, twice: without the goal's changes and with them. */
async function commitsOf(
  { store, environment }: Services,
  { sessionId, worktree }: SessionState,
  repository: string,
  changes: Map<string, Change>,
): Promise<{ head: string; commit: string; fixCommit: string }> {
  const checkout = new Checkout(environment, worktree && !worktree.isRemoved ? worktree.path : repository);
  const head = await checkout
    .value(["rev-parse", "--verify", "HEAD"])
    .catch(() => refuse(`${repository} has no commit yet.`));
  const now = worktree?.isRemoved ? worktree.base : await checkout.snapshot();
  async function treeAt(side: keyof Change): Promise<string> {
    const entries = [];
    for (const [path, change] of changes) {
      const content = await loadImage(store, sessionId, change[side]);
      if (content === undefined) refuse(`The goal changed ${path}, and ${EXPIRED}.`);
      entries.push({ path, entry: await checkout.store(content, path) });
    }
    return checkout.amend(now, entries);
  }
  const start = await treeAt("before");
  const isHead = start === (await checkout.value(["rev-parse", "HEAD^{tree}"]));
  const commit = isHead ? head : await createCommit(checkout, start, "The start of a case of tiller eval", head);
  return {
    head,
    commit,
    fixCommit: await createCommit(checkout, await treeAt("after"), "The fix of a case of tiller eval", commit),
  };
}

function nameOf(given: string | undefined, objective: string): string {
  const words = (given || objective.toLowerCase()).match(/[\p{L}\p{N}_]+/gu) ?? ["case"];
  const name = textHead(words.slice(0, given ? undefined : NAME_WORDS).join("-"), NAME_CHARACTERS);
  return /^readme$/i.test(name) ? `${name}-case` : name;
}

function textOf({ commit, fixCommit: fix, check, editable, timeoutSeconds, prompt }: Case): string {
  const timeout = timeoutSeconds === DEFAULT_TIMEOUT_SECONDS ? undefined : timeoutSeconds;
  const fields = { commit, fix, check, editable: editable.length ? editable : undefined, timeout };
  return `---\n${stringify(fields, { lineWidth: 0 })}---\n\n${prompt}\n`;
}

function refuse(reason: string): never {
  throw new TillerError("invalidCase", `No case was saved. ${reason}`);
}
