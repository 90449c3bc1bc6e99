// Sessions in a worktree, and a user with a terminal.

import { execSync } from "node:child_process";
import { startWork } from "./work";

/** `before` is the user's own doing, ahead of the session. */
export async function startInWorktree({ before = "true", session = {}, ...options } = {}) {
  const app = await startWork({ git: true, ...options });
  const sh = (command, cwd = app.project) =>
    execSync(command, { cwd, env: app.env, shell: "bash", stdio: "pipe" }).toString();
  sh(before);
  const opened = await app.open({ autoWorktree: true, ...session });
  const { sessionId, workDir } = opened;
  return {
    ...app,
    ...opened,
    sh,
    /** The user's terminal in the worktree. */
    shThere: (command) => sh(command, workDir),
    archive: () => app.request("session/archive", { sessionId }),
    apply: () => app.request("diff/apply", opened.sure),
    changedPaths: async () => (await opened.changes()).map(({ path }) => path),
    notices: async () =>
      (await app.request("session/events", { sessionId })).events
        .flatMap(({ type, text }) => (type === "notice.added" ? text : []))
        .join("\n"),
  };
}
