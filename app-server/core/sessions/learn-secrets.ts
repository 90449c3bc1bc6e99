// The log masks only the secrets that are known when an event is added, and cannot read files inside its transaction.
// So code that is about to log outside text first calls `learnSecrets`.

import { isAbsolute } from "node:path";
import type { SessionState } from "../../../shared/protocol/session";
import { foldersOf } from "../../../shared/state/session";
import { within } from "../../platform/environment/paths";
import type { Masker } from "../../platform/secrets/masker";
import type { Services } from "../services";

/**
 * How far to search. `top` is only the top level of each folder, `tree` is every level, and `changedTree` also
 * distrusts a cached listing.
 */
type Reach = "top" | "tree" | "changedTree";

/** Returns the session's masker. A folder or a file that cannot be read is skipped. */
export async function learnSecrets(services: Services, state: SessionState, reach: Reach): Promise<Masker> {
  const { secrets, workspaces, cluster, home, environment } = services;
  const own = foldersOf(state);
  const withRepositories = await workspaces.folders(environment, own).catch(() => own);
  const folders = new Set([...withRepositories, state.workDir, state.worktree?.path ?? state.workDir]);
  for (const folder of folders) await secrets.learnTopOf(environment, folder);
  if (reach !== "top") {
    const outermost = [...folders].filter((folder) => ![...folders].some((other) => within(other, folder)));
    await Promise.all(outermost.map((folder) => secrets.learnTree(environment, folder, reach === "changedTree")));
  }
  if (!cluster?.isTenant) await secrets.learnLogins(environment, home);
  if (state.revealed) await secrets.learnRevealed(environment, state.revealed);
  return secrets.masker(state.revealed);
}

/** For a method that logs the user's text before any turn has searched the workspace for secrets. */
export async function learnSecretsBeforeLogging(
  services: Services,
  params: { sessionId: string } | { cwd: string },
): Promise<void> {
  const { secrets, environment, store } = services;
  if ("sessionId" in params) {
    const state = (await store.session(params.sessionId))?.state;
    if (state) await learnSecrets(services, state, "tree");
  } else if (isAbsolute(params.cwd)) {
    await secrets.learnTopOf(environment, params.cwd);
    await secrets.learnTree(environment, params.cwd, false);
  }
}

/**
 * Whether the text has an assignment or a random-looking word. Only then is it worth searching further for secret
 * files.
 */
export function mayShowCredential(text: string): boolean {
  return /=["']?[^\s=]{6}|(?:secret|token|passw(?:or)?d|key)["']?\s?[:=]|\d[A-Za-z]{1,8}\d{1,8}[A-Za-z]/i.test(text);
}
