// The lists that polling reads. Each is requested latest first and without `since`, so that its URL stays the same and
// its ETag can be used.

import * as z from "zod";
import type { SourceEvent } from "../source-task";
import type { GitHubApi } from "./api";
import * as events from "./events";

const { Time } = events;
/** How long after a push its checks are looked for. */
const CHECKS_WITHIN_MS = 24 * 3_600_000;
const LATEST_FIRST = "sort=updated&direction=desc";

const dated = { created_at: Time, updated_at: Time };
const Pulls = z.array(events.Pull.extend(dated));
const Reviews = z.array(events.Review.extend({ submitted_at: Time.nullish() }));
const Issues = z.array(events.Issue.extend({ ...dated, pull_request: z.object({}).nullish() }));
const Comments = z.array(events.Comment.extend({ ...dated, issue_url: z.string() }));
const ReviewComments = z.array(events.ReviewComment.extend({ ...dated, pull_request_url: z.string() }));
const Pushes = z.array(z.object({ ref: z.string(), after: z.string(), timestamp: Time }));
const CheckRuns = z.object({ check_runs: z.array(events.CheckRun) }).transform((page) => page.check_runs);

export interface FeedContext {
  api: GitHubApi;
  repository: events.Repository;
  /** Items that have not changed since this time have already been read. */
  changedSince: number;
  /** Items created before this time are skipped, even if they have just been edited. */
  writtenSince: number;
}

/** Each feed yields its oldest event first. */
export const FEEDS: Record<string, (feedContext: FeedContext) => AsyncIterable<SourceEvent>> = {
  async *pulls(feedContext) {
    const { api, repository, writtenSince } = feedContext;
    for (const pull of await listChanged(feedContext, `/pulls?state=all&${LATEST_FIRST}`, Pulls)) {
      // However old an open pull request is, its thread has to be linked to its branch.
      if (pull.state === "open") yield events.ofPull(repository, pull);
      for (const review of await api.list(`/pulls/${pull.number}/reviews`, Reviews))
        if ((review.submitted_at ?? 0) >= writtenSince) yield events.ofReview(repository, pull, review);
    }
  },

  async *reviewComments(feedContext) {
    const subjectAt = subjectReader(feedContext, "pulls", events.Pull);
    for (const comment of await listCreated(feedContext, `/pulls/comments?${LATEST_FIRST}`, ReviewComments))
      yield events.ofReviewComment(feedContext.repository, await subjectAt(comment.pull_request_url), comment);
  },

  async *issues(feedContext) {
    for (const issue of await listCreated(feedContext, `/issues?state=all&${LATEST_FIRST}`, Issues))
      if (!issue.pull_request) yield events.ofIssue(feedContext.repository, issue);
  },

  async *comments(feedContext) {
    const pullAt = subjectReader(feedContext, "pulls", events.Pull);
    const issueAt = subjectReader(feedContext, "issues", events.Issue);
    for (const comment of await listCreated(feedContext, `/issues/comments?${LATEST_FIRST}`, Comments)) {
      const subjectAt = /\/pull\/\d+#/.test(comment.html_url ?? "") ? pullAt : issueAt;
      yield events.ofComment(feedContext.repository, await subjectAt(comment.issue_url), comment);
    }
  },

  /** Checks are listed only by commit. The repository's activity names its own branches' commits, and never a fork's. */
  async *checks({ api, repository, changedSince }) {
    const pushes = await api.list("/activity", Pushes, ({ timestamp }) => timestamp >= changedSince - CHECKS_WITHIN_MS);
    for (const [ref, commit] of new Map(pushes.reverse().map(({ ref, after }) => [ref, after]))) {
      const branch = /^refs\/heads\/(.+)/.exec(ref)?.[1];
      const isDeleted = /^0+$/.test(commit);
      if (!branch || isDeleted) continue;
      for (const run of await api.list(`/commits/${encodeURIComponent(commit)}/check-runs`, CheckRuns))
        if ((run.completed_at ?? 0) >= changedSince) yield events.ofCheckRun(repository, run, branch);
    }
  },
};

type Dated = Record<keyof typeof dated, number>;

async function listChanged<T extends Dated>(
  feedContext: FeedContext,
  path: string,
  schema: z.ZodType<T[]>,
): Promise<T[]> {
  return (await feedContext.api.list(path, schema, (item) => item.updated_at >= feedContext.changedSince)).reverse();
}

async function listCreated<T extends Dated>(
  feedContext: FeedContext,
  path: string,
  schema: z.ZodType<T[]>,
): Promise<T[]> {
  const items = (await listChanged(feedContext, path, schema)).filter(
    (item) => item.created_at >= feedContext.writtenSince,
  );
  return items.sort((a, b) => a.created_at - b.created_at);
}

/** Reads each issue or pull request once, however many comments it has. */
function subjectReader<T>({ api }: FeedContext, list: string, schema: z.ZodType<T>): (url: string) => Promise<T> {
  const known = new Map<string, T>();
  return async (url) => {
    const subject = known.get(url) ?? (await api.get(`/${list}/${Number(url.split("/").at(-1))}`, schema));
    known.set(url, subject);
    return subject;
  };
}
