// "Ask the agent to update" moves a merge conflict into the worktree, where the agent can resolve it.

import { join } from "node:path";
import type { Result } from "../../../../shared/protocol/methods";
import { joinLines, linesOf, mergeLines } from "../../../core/files/lines";
import { haveLines, type Side } from "../../../core/files/merge";
import { markBlocked, mergeSteps, openerFor, requireNoConflict, type Rewrite } from "../../../core/files/rewrite";
import { applyRewrites } from "../../../core/files/transaction";
import { requireIdle } from "../../../core/sessions/guards";
import { queueMessage } from "../../../core/sessions/inbox";
import { newMessage } from "../../../core/sessions/post";
import { MARKERS, type Amendment, type Transfer } from "./transfer";
import type { WorktreeReview } from "./worktree-review";

const INSTRUCTIONS = `I changed some of the same files in my checkout, so your changes could not be applied. My versions are now in your worktree. Keep all that I changed, and make your change again around it. Remove every conflict marker, check the result, and tell me what you decided.`;

export async function askToUpdate(review: WorktreeReview): Promise<Result<"diff/update">> {
  const { services, state, environment, checkout, worktree } = review;
  requireIdle(state, "ask it to update");
  const transfers = await review.plan();
  markBlocked(transfers.flatMap(({ rewrites }) => rewrites));
  const conflicting = transfers.filter(({ rewrites }) => rewrites.some(({ conflict }) => conflict));
  if (!conflicting.length) return { paths: [], turnId: null };
  requireNoConflict(
    conflicting.flatMap(({ source, rewrites }) => (rewrites.some(({ obstacles }) => obstacles) ? rewrites : source)),
    worktree.repository,
    "The agent cannot resolve this.",
    "Fix it yourself, or discard the change there.",
  );

  const open = await openerFor(
    environment,
    conflicting.map(({ change }) => join(worktree.path, change.shown.path)),
  );
  const rewrites: Rewrite[] = [];
  const notes: string[] = [];
  const amendments: Amendment[] = [];
  for (const transfer of conflicting) {
    const { path, oldPath = path } = transfer.change.shown;
    const { content, note } = combined(transfer);
    const file = await open(join(worktree.path, path));
    const isAsPlanned = (await checkout.store(file.before, path))?.id === transfer.entry?.id;
    rewrites.push(
      isAsPlanned
        ? mergeSteps(file, [{ from: file.before, to: content }])
        : { ...file, conflict: "it has just changed" },
    );
    const based = transfer.from ? oldPath : path;
    amendments.push({ path: based, entry: await checkout.store(transfer.source.before, based) });
    notes.push(`- ${join(worktree.path, path)}: ${note}`);
  }
  requireNoConflict(rewrites, worktree.path, "Nothing was updated.", "Try again.");
  const base = await review.rebased(amendments);

  const paths = conflicting.map(({ change }) => change.shown.path);
  const expansion = [INSTRUCTIONS, ...notes].join("\n");
  const message = newMessage(services.hosts, {
    text: `Update your changes to fit mine in ${paths.join(", ")}.`,
    expansion,
    attachments: [],
  });
  await applyRewrites(services, state, rewrites, {
    action: "update",
    completion: [{ type: "worktree.updated", changes: { base } }],
    finish: (completion, now) => [...completion, queueMessage(services, now, message)],
  });
  return { paths, turnId: message.turnId };
}

/**
 * Puts both sides between conflict markers. If the file cannot be merged by line, the user's side wins, so that nothing
 * of theirs is lost.
 */
function combined({ from, to, source: { before: user } }: Transfer): { content: Side; note: string } {
  if (!user)
    return { content: to, note: "I deleted or moved it. Yours is still there: delete it, or move your change." };
  if (!to) return { content: user, note: "you deleted it and I changed it. Mine is there now." };
  if (!haveLines([user, to, from ?? to]))
    return { content: user, note: "we both changed it. Mine has replaced yours." };

  const ending = linesOf(user.bytes)[0]?.endsWith("\r\n") ? "\r\n" : "\n";
  const ended = (line: string): string => (line.endsWith("\n") ? line : line + ending);
  const regions = mergeLines(from ? linesOf(from.bytes) : [], linesOf(user.bytes), linesOf(to.bytes));
  const lines = regions.flatMap((region) =>
    "lines" in region
      ? region.lines
      : [MARKERS.user, ...region.ours, MARKERS.middle, ...region.theirs, MARKERS.agent].map(ended),
  );
  const mode = to.mode === from?.mode ? user.mode : to.mode;
  return {
    content: { bytes: joinLines(lines, user.bytes), mode },
    note: `my lines follow ${MARKERS.user}, and yours end at ${MARKERS.agent}.`,
  };
}
