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
import { locateComments, type LocatedComment } from "./comment-positions";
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
  const shown = shownText(await review.read(path, contentId));
  const lines = splitLines(shown);
  // An editor shows an empty line after the last line end.
  if (endLine < startLine || endLine > lines.length + 1)
    throw new TillerError(
      "invalidParams",
      `${path} has ${count(lines.length, "line")}, so ${describeRange(place)} is not a valid range.`,
    );

  const commentId = randomUUID();
  const quote = quoteOf(lines.slice(startLine - 1, endLine).join(""));
  await log.append(sessionId, async ({ comments }, store) => {
    if (comments.length >= MAX_COMMENTS)
      throw new TillerError("tooLarge", `${MAX_COMMENTS} comments are waiting. Send them first.`);
    const anchor = { contentId: await store.images.put(sessionId, Buffer.from(shown)), startLine, endLine };
    return [{ type: "comment.added", comment: { commentId, ...place, quote, anchor } }];
  });
  return { commentId };
}

export async function sendComments(
  services: Services,
  review: Review,
  { sessionId, text }: Params<"comment/send">,
): Promise<Result<"comment/send">> {
  const { log, hosts } = services;
  const round = await review.markRound();
  const { comments: waiting } = await log.state(sessionId);
  const located = await locateComments(services, review, sessionId, waiting, await review.files());
  let turnId = "";
  await log.append(sessionId, (state) => {
    const { comments, workDir, turn } = state;
    if (!comments.length) throw new TillerError("notFound", "No comment is waiting to be sent.");
    const attachments = comments.flatMap((comment) => {
      const now = located.find(({ position }) => position.commentId === comment.commentId);
      const path = displayPath(workDir, resolve(review.root, now?.position.path ?? comment.path));
      return attachmentsOf(comment, now).map((attachment) => ({ path, ...attachment }));
    });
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

/** A comment whose lines have been edited or removed also quotes them as its author saw them. */
function attachmentsOf(
  comment: Comment,
  now: LocatedComment | undefined,
): { lines: string; text: string; comment?: string }[] {
  const side = comment.side === "before" ? ", before your change" : "";
  const lines = describeRange(now?.position ?? comment) + side;
  if (now?.position.isGone)
    return [{ lines: `${lines}, removed since I commented`, text: comment.quote, comment: comment.text }];
  const text = now ? quoteOf(now.text) : comment.quote;
  const isEdited = text.replace(/\s/g, "") !== comment.quote.replace(/\s/g, "");
  return [
    ...(isEdited ? [{ lines: `${lines}, as it was when I commented`, text: comment.quote }] : []),
    { lines, text, comment: comment.text },
  ];
}

function quoteOf(text: string): string {
  return textHead(text, MAX_QUOTED_CHARACTERS).trimEnd();
}
