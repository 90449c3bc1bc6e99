// What GitHub's objects mean as triggers. Webhooks and polling both come through here, so an event has one id.

import * as z from "zod";
import { MAX_TRIGGER_CHARACTERS } from "../../../../../../shared/features/triggers/protocol";
import { threadOfBranch, threadOfGitHub } from "../../../../../../shared/features/triggers/threads";
import { textHead, textTail } from "../../../../../../shared/util/truncate";
import type { Occurrence } from "../part";
import { wordsOf } from "../words";

const MAX_HUNK_LINES = 12;
const MAX_HUNK_CHARACTERS = 3000;
const MAX_CHECK_CHARACTERS = 8000;
const FAILURES = ["failure", "timed_out", "action_required", "startup_failure"];

const text = z.string().nullish();
export const Time = z.iso.datetime({ offset: true }).transform((time) => Date.parse(time));

/** An account that has been deleted is null. */
const Writing = z.object({
  id: z.number(),
  user: z.object({ login: z.string() }).nullish(),
  author_association: text,
  body: text,
  html_url: text,
});
/** So is a fork that has been deleted. */
const End = z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullish() });
const Ends = z.object({ number: z.number(), head: End, base: End });

export const Repository = z.object({ id: z.number(), full_name: z.string() });
export const Comment = Writing;
export const Issue = Writing.extend({ number: z.number(), title: z.string(), state: text });
export const Pull = Issue.extend(Ends.shape);
export const Review = Writing.extend({ state: z.string() });
export const ReviewComment = Writing.extend({
  path: z.string(),
  diff_hunk: text,
  line: z.number().nullish(),
  start_line: z.number().nullish(),
  original_line: z.number().nullish(),
});
export const CheckRun = z.object({
  id: z.number(),
  name: z.string(),
  head_sha: z.string().regex(/^[\da-f]{40,64}$/, "it is no commit's hash"),
  conclusion: text,
  completed_at: Time.nullish(),
  html_url: text,
  app: z.object({ slug: text }).nullish(),
  output: z.object({ title: text, summary: text, text }).nullish(),
  pull_requests: z.array(Ends).default([]),
});

type Writing = z.infer<typeof Writing>;
export type Repository = z.infer<typeof Repository>;
export type Issue = z.infer<typeof Issue>;
export type Pull = z.infer<typeof Pull>;
export type CheckRun = z.infer<typeof CheckRun>;

export function ofIssue(repository: Repository, issue: Issue): Occurrence {
  const occurrence = ofWriting("issues.opened", repository, issue, issue, "opened the issue");
  return issue.state === "closed" ? { ...occurrence, noise: "It has been closed since." } : occurrence;
}

export function ofPull(repository: Repository, pull: Pull): Occurrence {
  const occurrence = ofWriting("pull_request.opened", repository, pull, pull, "opened the pull request");
  return { ...occurrence, noise: "An opened pull request only joins its thread to its branch." };
}

export function ofComment(repository: Repository, subject: Issue | Pull, comment: Writing): Occurrence {
  return ofWriting("issue_comment.created", repository, subject, comment, "commented on");
}

export function ofReview(repository: Repository, pull: Pull, review: z.infer<typeof Review>): Occurrence {
  const state = review.state.toLowerCase();
  const deed = state === "changes_requested" ? "requested changes to" : state === "approved" ? "approved" : "reviewed";
  const occurrence = ofWriting("pull_request_review.submitted", repository, pull, review, deed);
  if (state === "dismissed") return { ...occurrence, noise: "It has been dismissed since." };
  const isSilent = state !== "changes_requested" && !review.body?.trim();
  return isSilent ? { ...occurrence, noise: "The review has no words of its own." } : occurrence;
}

export function ofReviewComment(
  repository: Repository,
  pull: Pull,
  comment: z.infer<typeof ReviewComment>,
): Occurrence {
  const { path, line, start_line: start, original_line: original, diff_hunk: hunk } = comment;
  const lines = line ? `:${start ? `${start}-` : ""}${line}` : original ? `:${original} (outdated)` : "";
  // A hunk ends at the line that the comment is about.
  const code = hunk && textTail(hunk.split("\n").slice(-MAX_HUNK_LINES).join("\n"), MAX_HUNK_CHARACTERS);
  const place = joined([`At ${path}${lines}`, code], "\n");
  return ofWriting("pull_request_review_comment.created", repository, pull, comment, "commented on the code of", place);
}

/** `branch` is the project's own branch that the commit is known to be on. */
export function ofCheckRun(repository: Repository, run: CheckRun, branch: string | undefined): Occurrence {
  const { id, name, head_sha: commit, conclusion, completed_at: completedAt, output, html_url: url } = run;
  const pull = pullsAtCommitOf(run).find(({ base }) => base.repo?.id === repository.id);
  const elsewhere = pull
    ? threadOfGitHub(repository.full_name, pull.number)
    : `github:${repository.full_name.toLowerCase()}@${commit}`;
  const where = branch
    ? `on the branch ${branch} of ${repository.full_name}`
    : `in ${repository.full_name}, on a branch that may be a fork's`;
  const headline = `The check "${name}" ended with ${conclusion} ${where}, at commit ${commit}.`;
  const report = withinLimit(joined([output?.title, output?.summary, output?.text]), MAX_CHECK_CHARACTERS);
  return {
    // An app may run a check again under the same id.
    id: `check_run.completed:${id}:${conclusion}:${completedAt}`,
    type: "check_run.completed",
    threadId: branch ? threadOfBranch(branch) : elsewhere,
    sender: run.app?.slug ?? undefined,
    url: url ?? undefined,
    text: withinLimit(joined([headline, report]), MAX_TRIGGER_CHARACTERS),
    ...(!FAILURES.includes(conclusion ?? "") && { noise: `The check ended with ${conclusion}.` }),
  };
}

/** GitHub also lists those whose branch merely has the same name. */
export function pullsAtCommitOf(run: CheckRun): CheckRun["pull_requests"] {
  return run.pull_requests.filter(({ head }) => head.sha === run.head_sha);
}

/** Anyone can give a fork's branch the name of one of the project's. */
export function ownBranchOf({ head }: Pick<Pull, "head">, repository: Repository): string | undefined {
  return head.repo?.id === repository.id ? head.ref : undefined;
}

function ofWriting(
  type: string,
  repository: Repository,
  subject: Issue | Pull,
  { id, user, author_association: association, body, html_url: url }: Writing,
  deed: string,
  place?: string,
): Occurrence {
  const sender = user?.login ?? "ghost";
  const branch = "head" in subject ? ownBranchOf(subject, repository) : undefined;
  const origin = branch ? ` (branch ${branch})` : "head" in subject ? " (from a fork)" : "";
  const about = `${repository.full_name}#${subject.number} "${subject.title}"${origin}`;
  const headline = `${sender} (association: ${association ?? "NONE"}) ${deed} ${about}.`;
  const words = body?.replaceAll("\r\n", "\n").trim();
  return {
    ...{ id: `${type}:${id}`, type, sender, branch, url: url ?? undefined },
    threadId: threadOfGitHub(repository.full_name, subject.number),
    text: withinLimit(joined([headline, place, words]), MAX_TRIGGER_CHARACTERS),
    ...(words && wordsOf(words)),
    ...(words && { quote: textHead(words, MAX_TRIGGER_CHARACTERS) }),
  };
}

function joined(pieces: (string | null | undefined)[], between = "\n\n"): string {
  return pieces.filter(Boolean).join(between);
}

function withinLimit(whole: string, limit: number): string {
  const note = "\n[Cut. The rest is on GitHub.]";
  return whole.length > limit ? textHead(whole, limit - note.length) + note : whole;
}
