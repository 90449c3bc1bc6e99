import type { PermissionMode } from "../../../shared/protocol/permissions";
import { textHead } from "../../../shared/util/truncate";
import { restrictionsOf } from "../approvals/restrictions";
import type { ContextNote, ContextSource, Step } from "./step";

const MODES: Record<PermissionMode, string> = {
  default: "Reading the project needs no approval. The user approves edits and commands.",
  acceptEdits: "Reading and editing the project need no approval. The user approves commands.",
  plan: "Plan mode: edits and commands are refused. Explore with Read, Glob and Grep, then call ExitPlanMode with a concrete plan: the files, the changes, and how to check them.",
  bypassPermissions: "Calls run without approval, so nobody will catch a destructive one. Take care.",
};

/** Facts about the session. They are kept out of the system prompt, so that all sessions share one cached prompt. */
export function sessionNotes(): ContextSource {
  let workspace: ContextNote | undefined;
  return async (step) => {
    workspace ??= { key: "workspace", text: await describeWorkspace(step) };
    return [workspace, { key: "permissions", text: describeMode(step) }, ...backgroundNote(step)];
  };
}

function describeMode({ services, state }: Step): string {
  const { permissionMode, lineage } = state;
  const modeNote = restrictionsOf(services, state)?.modeNote;
  if (modeNote && permissionMode !== "plan") return modeNote;
  return lineage && permissionMode === "plan" ? "Edits and commands are refused: only read." : MODES[permissionMode];
}

/** There is no note until the session has had a background command. */
function backgroundNote({ state: { background }, conversation }: Step): ContextNote[] {
  const key = "background commands";
  const running = background.map(({ callId, command }) => `${callId}: ${textHead(command, 200)}`).join("\n");
  return running || conversation.context.has(key) ? [{ key, text: running || "None is running any more." }] : [];
}

async function describeWorkspace({ services, state, environment }: Step): Promise<string> {
  const { workDir, worktree, roots } = state;
  const { platform, shell } = await environment.describe();
  const facts = [
    `Working folder: ${workDir}`,
    `System: ${platform}, with ${shell}`,
    `Date: ${new Date().toDateString()}`,
  ];
  if (roots.length) facts.push(`Other folders of the workspace, to be named by absolute path: ${roots.join(", ")}`);
  if (!restrictionsOf(services, state) && (await services.settings.user()).settings.sandbox) {
    facts.push(
      "Commands run unasked in a sandbox: no network, and writes only in the workspace. Set outside_sandbox for one that needs more.",
    );
  }
  if (worktree) {
    facts.push(
      `This is a git worktree of your own, on the branch ${worktree.branch}. The user reviews your changes and applies them to their checkout, ${worktree.repository}, which you must not change. Their uncommitted and ignored files, such as installed dependencies, may not be here. You need not commit.`,
    );
  }
  return facts.join("\n");
}
