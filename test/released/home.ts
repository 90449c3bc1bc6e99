// A user's home and project, as a release leaves them. Both hold absolute paths, so they always lie in one place.

export const baseOf = (version: string) => `/tmp/tiller-released-${version}`;
export const SESSIONS = ["in-place", "worktree", "goal"];

/** All that a user can read of it. */
export async function readAll({ request, project }) {
  const answers = {};
  const ask = async (method, params) =>
    (answers[`${method} ${params.sessionId ?? ""}`] = await request(method, params));
  for (const method of ["session/list", "proposal/list", "trigger/list", "memory/list", "agent/list"])
    await ask(method, { cwd: project });
  for (const sessionId of SESSIONS)
    for (const method of ["session/events", "diff/get", "checkpoint/list", "goal/get", "task/list"])
      await ask(method, { sessionId });
  return JSON.parse(JSON.stringify(answers));
}
