import type { Worktree } from "../../../shared/protocol/diff";
import { TillerError } from "../../../shared/protocol/errors";
import type { Params, Result } from "../../../shared/protocol/methods";
import type { SessionState } from "../../../shared/protocol/session";
import { statusOf } from "../../../shared/state/status";
import type { Services } from "../../core/services";
import type { Environment } from "../../platform/environment/environment";
import { requireFolder } from "../../platform/environment/paths";
import { isBinary, textOf } from "../../platform/environment/text";
import { applyChanges } from "./apply";
import { changesBetween } from "./changes";
import { Checkout } from "./checkout";

interface Opened {
  state: SessionState;
  environment: Environment;
  worktree: Worktree;
  checkout: Checkout;
}

const MAX_READ_BYTES = 4 * 1024 * 1024;

/** A session's unapplied changes: the worktree's files against the tree that was last applied. */
export class Review {
  private readonly busy = new Map<string, Promise<unknown>>();

  constructor(private readonly services: Pick<Services, "log" | "environments">) {}

  get({ sessionId }: Params<"diff/get">): Promise<Result<"diff/get">> {
    return this.alone(sessionId, async ({ checkout, worktree }) => {
      const changes = await changesBetween(checkout, worktree.base, await checkout.snapshot());
      return { files: changes.map(({ shown }) => shown) };
    });
  }

  async read({ sessionId, path, contentId }: Params<"diff/read">): Promise<Result<"diff/read">> {
    const bytes = await (await this.open(sessionId)).checkout.blob(contentId, path);
    if (isBinary(bytes)) return { text: `(Binary content, ${bytes.length} bytes.)` };
    return { text: bytes.length > MAX_READ_BYTES ? `(Too long to show: ${bytes.length} bytes.)` : textOf(bytes) };
  }

  apply({ sessionId, confirm, hunkIds, unsavedPaths = [] }: Params<"diff/apply">): Promise<Result<"diff/apply">> {
    return this.alone(sessionId, async ({ environment, checkout, worktree }) => {
      requireConfirmation(confirm, "changes your files");
      const from = await requireFolder(environment, worktree.repository);
      const resolved = await Promise.all(unsavedPaths.map((path) => environment.resolve({ from, path })));
      const unsaved = new Set(resolved.map(({ path }) => path));
      const changes = await changesBetween(checkout, worktree.base, await checkout.snapshot());
      const { paths, base } = await applyChanges({ environment, checkout, worktree, unsaved }, changes, hunkIds);
      if (paths.length) await this.services.log.append(sessionId, () => [{ type: "changes.applied", paths, base }]);
      return { paths };
    });
  }

  discard({ sessionId, confirm }: Params<"diff/discard">): Promise<Result<"diff/discard">> {
    return this.alone(sessionId, async ({ state, checkout, worktree }) => {
      requireConfirmation(confirm, "drops the agent's work");
      if (["running", "waiting"].includes(statusOf(state))) {
        throw new TillerError("turnRunning", "The agent is still working. Stop the turn, then discard.");
      }
      const tree = await checkout.snapshot();
      const paths = (await changesBetween(checkout, worktree.base, tree)).map(({ shown }) => shown.path);
      if (!paths.length) return { paths };
      await checkout.restore(worktree.base);
      await this.services.log.append(sessionId, () => [{ type: "changes.discarded", paths, tree }]);
      return { paths };
    });
  }

  /** One at a time for each session, as they share an index and a base. */
  private alone<T>(sessionId: string, work: (opened: Opened) => Promise<T>): Promise<T> {
    const result = (this.busy.get(sessionId) ?? Promise.resolve()).then(async () => work(await this.open(sessionId)));
    const settled = result.catch(() => undefined);
    this.busy.set(sessionId, settled);
    void settled.then(() => this.busy.get(sessionId) === settled && this.busy.delete(sessionId));
    return result;
  }

  private async open(sessionId: string): Promise<Opened> {
    const state = await this.services.log.recover(sessionId);
    const { worktree } = state;
    if (!worktree) {
      throw new TillerError("noWorktree", "This session works in place, so its changes are in your files already.");
    }
    const environment = this.services.environments[state.environment];
    return {
      state,
      environment,
      worktree,
      checkout: new Checkout(environment, await requireFolder(environment, worktree.path)),
    };
  }
}

function requireConfirmation(confirm: boolean | undefined, effect: string): void {
  if (!confirm) throw new TillerError("confirmationRequired", `This ${effect}. Send it again with confirm: true.`);
}
