import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import type { Comment } from "../../../../shared/features/review/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import { count, describeRange } from "../../../../shared/state/wording";
import { textHead } from "../../../../shared/util/truncate";
import { shownText } from "../../../core/files/rewrite";
import type { Services } from "../../../core/services";
import { queueMessage } from "../../../core/sessions/inbox";
import { newMessage } from "../../../core/sessions/post";
import { displayPath } from "../../../platform/environment/paths";
import { splitLines } from "../../../platform/environment/text";
import type { Review } from "./review";

const MAX_COMMENTS = 100;
const MAX_QUOTED_CHARACTERS = 4000;

export async function addComment(
  { log }: Services,
  review: Review,
  params: Params<"comment/add">,
): Promise<Result<"comment/add">> {
  const { sessionId, contentId: shownId, ...place } = params;
  const { path, side, startLine, endLine } = place;
  const contentId = shownId ?? (await review.files()).find((file) => file.path === path)?.[side];
  if (!contentId)
    throw new TillerError("notFound", `The changes have no ${side} side of ${path}. List them with diff/get.`);
  const lines = splitLines(shownText(await review.read(path, contentId)));
  // An editor shows an empty line after the last line end.
  if (endLine < startLine || endLine > lines.length + 1)
    throw new TillerError(
      "invalidParams",
      `${path} has ${count(lines.length, "line")}, so ${describeRange(place)} is not a valid range.`,
    );

  const quoted = lines.slice(startLine - 1, endLine).join("");
  const quote = textHead(quoted, MAX_QUOTED_CHARACTERS).trimEnd();
  const comment: Comment = { commentId: randomUUID(), ...place, quote };
  await log.append(sessionId, ({ comments }) => {
    if (comments.length < MAX_COMMENTS) return [{ type: "comment.added", comment }];
    throw new TillerError("tooLarge", `${MAX_COMMENTS} comments are waiting. Send them first.`);
  });
  return { commentId: comment.commentId };
}

export async function sendComments(
  services: Services,
  review: Review,
  { sessionId, text }: Params<"comment/send">,
): Promise<Result<"comment/send">> {
  const { log, hosts } = services;
  const round = await review.markRound();
  let turnId = "";
  await log.append(sessionId, (state) => {
    const { comments, workDir, turn } = state;
    if (!comments.length) throw new TillerError("notFound", "No comment is waiting to be sent.");
    const attachments = comments.map((comment) => ({
      path: displayPath(workDir, resolve(review.root, comment.path)),
      lines: describeRange(comment) + (comment.side === "before" ? ", before your change" : ""),
      text: comment.quote,
      comment: comment.text,
    }));
    const request =
      text?.trim() ||
      `Please address my ${comments.length > 1 ? `${comments.length} review comments` : "review comment"}.`;
    const message = newMessage(hosts, { text: request, attachments, delivery: "steer" });
    turnId = turn && !turn.cancelRequested ? turn.turnId : message.turnId;
    return [
      { type: "comments.sent", commentIds: comments.map(({ commentId }) => commentId), ...round },
      queueMessage(services, state, message),
    ];
  });
  return { turnId };
}
