import type { PermissionMode } from "../../../shared/protocol/approval";
import type { ContextNote, ContextSource, Step } from "./step";

const MODES: Record<PermissionMode, string> = {
  default: "Reading the project needs no approval. The user approves edits and commands.",
  acceptEdits: "Reading and editing the project need no approval. The user approves commands.",
  plan: "Plan mode: edits and commands are refused. Explore with Read, Glob and Grep, then reply with a concrete plan: the files, the changes, and how to check them. The user will switch modes to have it carried out.",
  bypassPermissions: "Calls run without approval, so nobody will catch a destructive one. Take care.",
};

/** Facts about the session. They are kept out of the system prompt, which all sessions then share in the cache. */
export function sessionNotes(): ContextSource {
  let workspace: ContextNote | undefined;
  return async (step) => [
    (workspace ??= { key: "workspace", text: await describeWorkspace(step) }),
    { key: "permissions", text: MODES[step.state.permissionMode] },
  ];
}

async function describeWorkspace({ state: { workDir, worktree }, environment }: Step): Promise<string> {
  const { platform, shell } = await environment.describe();
  const facts = [
    `Working folder: ${workDir}`,
    `System: ${platform}, with ${shell}`,
    `Date: ${new Date().toDateString()}`,
  ];
  if (worktree) {
    facts.push(
      `This is a git worktree of your own, on the branch ${worktree.branch}. The user reviews your changes and applies them to their checkout, ${worktree.repository}, which you must not change. Their uncommitted and ignored files, such as installed dependencies, are not here. You need not commit.`,
    );
  }
  return facts.join("\n");
}
