import type { reviewMethods } from "../../../../shared/features/review/protocol";
import { requireConfirmation, TillerError } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import { ownerOf } from "../../../../shared/state/session";
import { readRecords, unattributedIn } from "../../../core/files/records";
import { shownText } from "../../../core/files/rewrite";
import { queueChange } from "../../../core/files/transaction";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { requireIdle } from "../../../core/sessions/guards";
import { withLock } from "../../../platform/store/file-lock";
import { recoverFiles } from "../checkpoints";
import { evidenceOf } from "../checks";
import { bringWorktreeBack, refreshWorktree } from "../worktrees";
import { locateComments } from "./comment-positions";
import { addComment, sendComments } from "./comments";
import { InPlaceReview } from "./in-place-review";
import type { Action, Review, UndoLanded } from "./review";
import { askToUpdate } from "./update";
import { WorktreeReview } from "./worktree-review";

const ACTIONS = { "changes.applied": "apply", "changes.kept": "keep", "changes.discarded": "discard" } as const;

export function reviewHandlers(services: Services, undoLanded: UndoLanded): Pick<Handlers, keyof typeof reviewMethods> {
  const { store, log } = services;

  return {
    "diff/get": (params) => getDiff(services, params),

    "diff/read": ({ sessionId, path, contentId }) =>
      inReview(services, sessionId, async (review) => ({ text: shownText(await review.read(path, contentId)) }), {
        refreshes: false,
      }),

    async "diff/markViewed"({ sessionId, ...mark }) {
      await log.append(sessionId, () => [{ type: "changes.viewed", ...mark }]);
      return {};
    },

    "diff/claim": ({ sessionId: given, paths: only, owner = "agent" }) =>
      inReview(services, given, async (_, { sessionId, workDir }) => {
        const wanted = only && new Set(only);
        const all = unattributedIn(await readRecords(store, sessionId, ["files.changed"]), workDir);
        const claimed = [...all].filter(([, { path }]) => wanted?.delete(path) ?? true);
        const [unknown] = wanted ?? [];
        if (unknown) throw new TillerError("notFound", `${unknown} is not among the unattributed changes.`);
        const files = claimed.map(([path]) => ({ path }));
        if (files.length) await log.append(sessionId, () => [{ type: "changes.claimed", files, owner }]);
        return { paths: claimed.map(([, { path }]) => path) };
      }),

    "diff/apply": ({ sessionId, confirm, ...choice }) =>
      changeInReview(services, sessionId, (review, state) => {
        requireConfirmation(confirm, "takes the agent's changes into your files");
        return queueChange(services, state, () => review.apply(choice));
      }),

    "diff/conflicts": ({ sessionId, hunkIds, textsOf }) =>
      inReview(services, sessionId, async (review) => ({ files: await review.conflicts(hunkIds, textsOf) })),

    "diff/discard": ({ sessionId, confirm, hunkIds }) =>
      changeInReview(services, sessionId, async (review, state) => {
        requireConfirmation(confirm, "drops the agent's work");
        if (!hunkIds) requireIdle(state, "discard");
        return { paths: await queueChange(services, state, () => review.discard(hunkIds)) };
      }),

    async "diff/undo"({ sessionId: given, confirm }) {
      const sessionId = ownerOf(await log.state(given));
      requireConfirmation(confirm, "changes files");
      const latest = await actionToUndo(services, sessionId);
      if (latest.type === "changes.applied" && latest.landingId)
        return { paths: await undoLanded(latest.landingId, sessionId) };
      // Tiller removes a worker's worktree by itself, which must not take the undo away.
      const { kind, archived } = await log.state(sessionId);
      if (kind === "worker" && !archived) await bringWorktreeBack(services, sessionId);
      return changeInReview(services, sessionId, async (review, state) => {
        const action = await actionToUndo(services, sessionId);
        const { seq: ofSeq, type, paths } = action;
        await queueChange(services, state, () =>
          review.undo(action, { type: "changes.undone", ofSeq, what: ACTIONS[type], paths }),
        );
        return { paths };
      });
    },

    "diff/update": ({ sessionId }) =>
      inReview(services, sessionId, (review) => {
        if (review instanceof WorktreeReview) return askToUpdate(review);
        throw new TillerError("noWorktree", "This session works in place, so its changes cannot conflict with yours.");
      }),

    "comment/add": (params) => inReview(services, params.sessionId, (review) => addComment(services, review, params)),
    "comment/send": (params) =>
      inReview(services, params.sessionId, (review) => sendComments(services, review, params)),

    async "comment/remove"({ sessionId, commentId }) {
      await log.append(sessionId, ({ comments }) => {
        if (comments.some((comment) => comment.commentId === commentId))
          return [{ type: "comment.removed", commentId }];
        throw new TillerError("notFound", "That comment was not found. It may have been sent already.");
      });
      return {};
    },
  };
}

async function actionToUndo({ store }: Services, sessionId: string): Promise<Action> {
  const undone = new Set((await store.eventsOfType(sessionId, ["changes.undone"])).map(({ ofSeq }) => ofSeq));
  const actions = await store.eventsOfType(sessionId, ["changes.applied", "changes.kept", "changes.discarded"]);
  const action = actions.findLast(({ seq }) => !undone.has(seq));
  if (action) return action;
  throw new TillerError("notFound", "This session has no apply or discard to undo.");
}

export function getDiff(services: Services, { sessionId, since }: Params<"diff/get">): Promise<Result<"diff/get">> {
  const { store } = services;
  return inReview(services, sessionId, async (review, state) => {
    const [round] = await store.latestOfType(sessionId, "comments.sent", 1);
    const marks = new Map((await store.eventsOfType(sessionId, ["changes.viewed"])).map((mark) => [mark.path, mark]));
    const files = (await review.files(since && round)).map((file) => {
      const mark = marks.get(file.path);
      return { ...file, viewed: mark?.after === file.after && mark.viewed };
    });
    // A worktree's review has every change in it, whoever made it.
    const records = state.worktree ? [] : await readRecords(store, state.sessionId, ["files.changed"]);
    const unattributed = [...unattributedIn(records, state.workDir).values()];
    const { comments } = await services.log.state(sessionId);
    const located = await locateComments(services, review, sessionId, comments, files);
    return {
      files,
      root: review.root,
      commits: await review.commits(),
      ...(await evidenceOf(services, state, since ? await review.files() : files)),
      hasRound: Boolean(round),
      ...(located.length > 0 && { comments: located.map(({ position }) => position) }),
      ...(files.length > 0 && review instanceof WorktreeReview && { switched: (await review.destination()).switched }),
      ...(unattributed.length && { unattributed }),
    };
  });
}

/**
 * Like `inReview`, but also locks out other processes. Two that applied the same change would both log it, and Undo
 * would then do nothing.
 */
export async function changeInReview<T>(
  services: Services,
  sessionId: string,
  work: (review: Review, state: SessionState) => Promise<T>,
): Promise<T> {
  const ownerId = ownerOf(await services.log.state(sessionId));
  return withLock(services.home, "review", ownerId, () => inReview(services, ownerId, work));
}

/** Runs one review action at a time for each session, because each starts from what the last has logged. */
export async function inReview<T>(
  services: Services,
  sessionId: string,
  work: (review: Review, state: SessionState) => Promise<T>,
  { refreshes = true } = {},
): Promise<T> {
  const { log, locks } = services;
  const ownerId = ownerOf(await log.state(sessionId));
  return locks.run(ownerId, async () => {
    const recovered = await recoverFiles(services, ownerId);
    const state = refreshes ? await refreshWorktree(services, recovered) : recovered;
    return work(
      state.worktree ? new WorktreeReview(services, state, state.worktree) : new InPlaceReview(services, state),
      state,
    );
  });
}
