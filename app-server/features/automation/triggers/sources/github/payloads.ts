// GitHub's webhook payloads. The header that names the event is not signed, so only the payload decides what it is.

import { hash } from "node:crypto";
import * as z from "zod";
import { threadOfGitHub } from "../../../../../../shared/features/triggers/threads";
import type { SourceEvent } from "../source-task";
import * as events from "./events";

const { Comment, Issue, Pull, Review, ReviewComment, Repository, CheckRun } = events;

/** The fields that any event may have. Some events use these names for other things, so a mismatch is ignored. */
const Envelope = z.looseObject({
  action: z.string().optional().catch(undefined),
  repository: Repository.optional().catch(undefined),
  sender: z.object({ login: z.string() }).optional().catch(undefined),
  issue: Issue.optional().catch(undefined),
  pull_request: Pull.optional().catch(undefined),
});
type Envelope = z.infer<typeof Envelope>;

const Suite = z.object({ head_branch: z.string().nullish() });

export interface Project {
  /** The repository that the source is limited to, if any. */
  only: string | undefined;
  /** Whether the user's clone has the commit on that branch. */
  isOnBranch: (commit: string, branch: string) => Promise<boolean>;
}

/** Throws a `ZodError` if a known event lacks something. */
export async function ofPayload(payload: unknown, eventName: string, project: Project): Promise<SourceEvent> {
  const { only } = project;
  const envelope = Envelope.parse(payload);
  const { action, repository, sender, issue, pull_request: pull } = envelope;
  const isForeign = only && repository && repository.full_name.toLowerCase() !== only.toLowerCase();
  const known = !isForeign && (await ofKnown(payload as object, envelope, project));
  if (known) return known;

  const type = [eventName, action].filter((word) => /^\w{1,100}$/.test(word ?? "")).join(".") || "unknown";
  const subject = pull ?? issue;
  return {
    id: `payload:${hash("sha256", JSON.stringify(payload))}`,
    type,
    sender: sender?.login,
    threadId: repository && subject && threadOfGitHub(repository.full_name, subject.number),
    branch: repository && pull && !isForeign ? events.ownBranchOf(pull, repository) : undefined,
    text: `GitHub sent ${type}${repository ? ` for ${repository.full_name}` : ""}.`,
    noise: isForeign ? `It is about ${repository.full_name}, not ${only}.` : "This kind of event needs no action.",
  };
}

async function ofKnown(payload: object, { action }: Envelope, project: Project): Promise<SourceEvent | undefined> {
  const is = (wanted: string, ...keys: string[]): boolean => action === wanted && keys.every((key) => key in payload);
  const read = <Shape extends z.ZodRawShape>(shape: Shape): z.infer<z.ZodObject<Shape>> =>
    z.object(shape).parse(payload);
  const repository = (): events.Repository => read({ repository: Repository }).repository;

  if (is("completed", "check_run")) {
    const { check_run: run } = read({ check_run: CheckRun.extend({ check_suite: Suite }) });
    // The name alone could be that of a fork's branch.
    const branch = run.check_suite.head_branch;
    const isOwn =
      branch &&
      (events.pullsAtCommitOf(run).some((pull) => events.ownBranchOf(pull, repository()) === branch) ||
        (await project.isOnBranch(run.head_sha, branch)));
    return events.ofCheckRun(repository(), run, isOwn ? branch : undefined);
  }
  if (is("submitted", "review", "pull_request")) {
    const { pull_request: pull, review } = read({ pull_request: Pull, review: Review });
    return events.ofReview(repository(), pull, review);
  }
  if (is("created", "comment", "pull_request")) {
    const { pull_request: pull, comment } = read({ pull_request: Pull, comment: ReviewComment });
    return events.ofReviewComment(repository(), pull, comment);
  }
  if (is("created", "comment", "issue")) {
    const { issue, comment } = read({ issue: Issue, comment: Comment });
    return events.ofComment(repository(), issue, comment);
  }
  if (is("opened", "pull_request")) return events.ofPull(repository(), read({ pull_request: Pull }).pull_request);
  if (is("opened", "issue")) return events.ofIssue(repository(), read({ issue: Issue }).issue);
  return undefined;
}
