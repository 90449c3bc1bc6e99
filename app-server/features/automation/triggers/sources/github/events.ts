// Converts GitHub's objects to triggers. Webhooks and polling both use this file, so an event has the same id either
// way.

import * as z from "zod";
import { MAX_TRIGGER_CHARACTERS } from "../../../../../../shared/features/triggers/protocol";
import { threadOfBranch, threadOfGitHub } from "../../../../../../shared/features/triggers/threads";
import { textHead, textTail } from "../../../../../../shared/util/truncate";
import type { SourceEvent } from "../source-task";
import { quoteFieldsOf } from "../quote";

const MAX_HUNK_LINES = 12;
const MAX_HUNK_CHARACTERS = 3000;
const MAX_CHECK_CHARACTERS = 8000;
const FAILURES = ["failure", "timed_out", "action_required", "startup_failure"];
const REVIEW_VERBS = new Map([
  ["changes_requested", "requested changes to"],
  ["approved", "approved"],
]);

const text = z.string().nullish();
export const Time = z.iso.datetime({ offset: true }).transform((time) => Date.parse(time));

/**
 * The fields that issues, pull requests, comments and reviews share. `user` is null if the account has been deleted.
 */
const Post = z.object({
  id: z.number(),
  user: z.object({ login: z.string() }).nullish(),
  author_association: text,
  body: text,
  html_url: text,
});
/** `repo` is null if the fork has been deleted. */
const BranchRef = z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullish() });
const PullBranches = z.object({ number: z.number(), head: BranchRef, base: BranchRef });

export const Repository = z.object({ id: z.number(), full_name: z.string() });
export const Comment = Post;
export const Issue = Post.extend({ number: z.number(), title: z.string(), state: text });
export const Pull = Issue.extend(PullBranches.shape);
export const Review = Post.extend({ state: z.string() });
export const ReviewComment = Post.extend({
  path: z.string(),
  diff_hunk: text,
  line: z.number().nullish(),
  start_line: z.number().nullish(),
  original_line: z.number().nullish(),
});
export const CheckRun = z.object({
  id: z.number(),
  name: z.string(),
  head_sha: z.string().regex(/^[\da-f]{40,64}$/, "it is not a commit hash"),
  conclusion: text,
  completed_at: Time.nullish(),
  html_url: text,
  app: z.object({ slug: text }).nullish(),
  output: z.object({ title: text, summary: text, text }).nullish(),
  pull_requests: z.array(PullBranches).default([]),
});

type Post = z.infer<typeof Post>;
export type Repository = z.infer<typeof Repository>;
export type Issue = z.infer<typeof Issue>;
export type Pull = z.infer<typeof Pull>;
export type CheckRun = z.infer<typeof CheckRun>;

export function ofIssue(repository: Repository, issue: Issue): SourceEvent {
  const event = ofPost("issues.opened", repository, issue, issue, "opened the issue");
  return issue.state === "closed" ? { ...event, noise: "It has been closed since." } : event;
}

export function ofPull(repository: Repository, pull: Pull): SourceEvent {
  const event = ofPost("pull_request.opened", repository, pull, pull, "opened the pull request");
  return { ...event, noise: "An opened pull request only joins its thread to its branch." };
}

export function ofComment(repository: Repository, subject: Issue | Pull, comment: Post): SourceEvent {
  return ofPost("issue_comment.created", repository, subject, comment, "commented on");
}

export function ofReview(repository: Repository, pull: Pull, review: z.infer<typeof Review>): SourceEvent {
  const state = review.state.toLowerCase();
  const verb = REVIEW_VERBS.get(state) ?? "reviewed";
  const event = ofPost("pull_request_review.submitted", repository, pull, review, verb);
  if (state === "dismissed") return { ...event, noise: "It has been dismissed since." };
  const isSilent = state !== "changes_requested" && !review.body?.trim();
  return isSilent ? { ...event, noise: "The review has no words of its own." } : event;
}

export function ofReviewComment(
  repository: Repository,
  pull: Pull,
  comment: z.infer<typeof ReviewComment>,
): SourceEvent {
  const { path, line, start_line: start, original_line: original, diff_hunk: hunk } = comment;
  let lines = "";
  if (line) lines = start ? `:${start}-${line}` : `:${line}`;
  else if (original) lines = `:${original} (outdated)`;
  // A hunk ends at the line that the comment is about.
  const code = hunk && textTail(hunk.split("\n").slice(-MAX_HUNK_LINES).join("\n"), MAX_HUNK_CHARACTERS);
  const location = joined([`At ${path}${lines}`, code], "\n");
  return ofPost("pull_request_review_comment.created", repository, pull, comment, "commented on the code of", location);
}

/** `branch` is the project's own branch that the commit is known to be on. */
export function ofCheckRun(repository: Repository, run: CheckRun, branch: string | undefined): SourceEvent {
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

/** The pull requests whose head is the run's commit. GitHub also lists those whose branch merely has the same name. */
export function pullsAtCommitOf(run: CheckRun): CheckRun["pull_requests"] {
  return run.pull_requests.filter(({ head }) => head.sha === run.head_sha);
}

/**
 * The pull request's branch, unless it is in a fork. Anyone can give a fork's branch the name of one of the project's.
 */
export function ownBranchOf({ head }: Pick<Pull, "head">, repository: Repository): string | undefined {
  return head.repo?.id === repository.id ? head.ref : undefined;
}

function ofPost(
  type: string,
  repository: Repository,
  subject: Issue | Pull,
  { id, user, author_association: association, body, html_url: url }: Post,
  verb: string,
  location?: string,
): SourceEvent {
  const sender = user?.login ?? "ghost";
  const branch = "head" in subject ? ownBranchOf(subject, repository) : undefined;
  let origin = "";
  if ("head" in subject) origin = branch ? ` (branch ${branch})` : " (from a fork)";
  const about = `${repository.full_name}#${subject.number} "${subject.title}"${origin}`;
  const headline = `${sender} (association: ${association ?? "NONE"}) ${verb} ${about}.`;
  const words = body?.replaceAll("\r\n", "\n").trim();
  return {
    id: `${type}:${id}`,
    type,
    sender,
    branch,
    url: url ?? undefined,
    threadId: threadOfGitHub(repository.full_name, subject.number),
    text: withinLimit(joined([headline, location, words]), MAX_TRIGGER_CHARACTERS),
    ...(words && quoteFieldsOf(words)),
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
