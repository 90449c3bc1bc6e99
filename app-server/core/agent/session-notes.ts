import { textHead } from "../../../shared/util/truncate";
import { describePermissions } from "./permissions-note";
import type { ContextNote, ContextSource, Step } from "./step";

/** Facts about the session. They are kept out of the system prompt, so that all sessions share one cached prompt. */
export function sessionNotes(): ContextSource {
  let workspace: ContextNote | undefined;
  return async (step) => {
    workspace ??= { key: "workspace", text: await describeWorkspace(step) };
    return [workspace, { key: "permissions", text: await describePermissions(step) }, ...backgroundNote(step)];
  };
}

/** There is no note until the session has had a background command. */
function backgroundNote({ state: { background }, conversation }: Step): ContextNote[] {
  const key = "background commands";
  const running = background.map(({ callId, command }) => `${callId}: ${textHead(command, 200)}`).join("\n");
  return running || conversation.context.has(key) ? [{ key, text: running || "None is running any more." }] : [];
}

async function describeWorkspace({ state, environment }: Step): Promise<string> {
  const { workDir, worktree, roots } = state;
  const { platform, shell } = await environment.describe();
  const facts = [
    `Working folder: ${workDir}`,
    `System: ${platform}, with ${shell}`,
    `Date: ${new Date().toDateString()}`,
  ];
  if (roots.length) facts.push(`Other folders of the workspace, to be named by absolute path: ${roots.join(", ")}`);
  if (worktree) {
    facts.push(
      `This is a git worktree of your own, on the branch ${worktree.branch}. The user reviews your changes and applies them to their checkout, ${worktree.repository}, which you must not change. Their uncommitted and ignored files, such as installed dependencies, may not be here. You need not commit.`,
    );
  }
  return facts.join("\n");
}
