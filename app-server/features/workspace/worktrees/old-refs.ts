// Release 0.1.0 held uncommitted files under refs, which `git push --mirror` publishes. Their objects move to kept packs.

import type { Services } from "../../../core/services";
import type { Checkout } from "../../../platform/environment/checkout";
import { projectRoot } from "../../../platform/environment/paths";
import { serverLog } from "../../../platform/server-log";
import { openCheckout } from "./inspect";

/**
 * Converts the refs in the repositories of all sessions. One that cannot be reached now is converted when it is next
 * used.
 */
export async function convertAllOldRefs({ store, environment }: Services): Promise<void> {
  const sessions = await store.sessions({});
  for (const folder of new Set(sessions.map(({ state }) => state.worktree?.repository ?? state.cwd))) {
    try {
      const user = await openCheckout(environment, await projectRoot(environment, folder));
      if (user) await convertOldRefs(user);
    } catch (error) {
      serverLog(`Cannot convert the refs of ${folder}`, error);
    }
  }
}

/** A ref that fails, as when another process has just converted it, does not stop the caller's work. */
export async function convertOldRefs(user: Checkout): Promise<void> {
  const refs = await user.list([
    "for-each-ref",
    "--format=%(objectname) %(refname)",
    "refs/tiller/",
    "refs/tiller-evals/",
  ]);
  for (const [id = "", ref = ""] of refs.map((line) => line.split(" ")))
    await convertRef(user, ref, id).catch((error: unknown) => serverLog(`Cannot convert ${ref}`, error));
}

async function convertRef(user: Checkout, ref: string, id: string): Promise<void> {
  if (ref.startsWith("refs/tiller-evals/")) return convertCase(user, ref, id);
  const [, jobId] = /^refs\/tiller\/jobs\/([^/]+)\/(?:base|sent)$/.exec(ref) ?? [];
  const [, branch] = /^refs\/(tiller\/\w+)\/[0-9a-f]{40,}$/.exec(ref) ?? [];
  if (jobId) await user.holdOnTopOf(jobId, [id], await user.value(["rev-parse", `refs/tiller/jobs/${jobId}/start`]));
  else if (branch) await user.hold(branch, id);
  else return;
  await user.text(["update-ref", "-d", ref, id]);
}

/** Moves the ref of a saved case from Tiller's two commits back to the user's own commit beneath them. */
async function convertCase(user: Checkout, ref: string, id: string): Promise<void> {
  const history = await user.list(["log", "-3", "--first-parent", "--no-show-signature", "--format=%H %s", id, "--"]);
  const own = history.find((line) => !line.endsWith(" of a case of tiller eval"))?.replace(/ .*/, "");
  if (!own || own === id) return;
  await user.holdOnTopOf("evals", [id], own);
  await user.text(["update-ref", ref, own, id]);
}
