// What the user's own server stores about the state that a job started from. A ref to the starting commit marks the job
// as this project's. The uncommitted files are kept without a ref, so that no push publishes them.

import { isKind, TillerError } from "../../../../shared/protocol/errors";
import type { Services } from "../../../core/services";
import { Checkout } from "../../../platform/environment/checkout";
import { requireFolder, within } from "../../../platform/environment/paths";
import { convertOldRefs } from "../worktrees";

const REFS = "refs/tiller/jobs/";

export interface JobBase {
  /** The user's commit and branch. */
  start: string;
  startBranch: string;
  /** That commit's tree, with the uncommitted changes. */
  base: string;
  /** `base` without what was withheld. */
  sent: string;
  folder: string;
  reviewSessionId?: string;
}

export async function openProject(
  { environment }: Services,
  given: string,
): Promise<{ user: Checkout; cwd: string; folder: string }> {
  const cwd = await requireFolder(environment, given);
  const [top = ""] = await new Checkout(environment, cwd)
    .list(["rev-parse", "--show-toplevel", "HEAD^{tree}"])
    .catch((error: unknown) => {
      if (!isKind(error, "gitFailed") || !/not a git repository|in a work tree|unknown revision/.test(error.message))
        throw error;
      throw new TillerError(
        "notGitRepository",
        `A job needs a git repository with a commit, and ${cwd} is not in one. Run \`git init\` and commit.`,
      );
    });
  const { path } = await environment.resolve({ from: cwd, path: top });
  const user = new Checkout(environment, path);
  await convertOldRefs(user);
  return { user, cwd, folder: within(path, cwd) ?? "" };
}

export async function saveJobBase({ store }: Services, user: Checkout, jobId: string, base: JobBase): Promise<void> {
  await store.documents.put(`job ${jobId}`, base);
  await user.holdOnTopOf(jobId, [base.base, base.sent], base.start);
  await user.text(["update-ref", `${REFS}${jobId}/start`, base.start]);
}

export async function deleteJobBase(user: Checkout, jobId: string): Promise<void> {
  const input = await user.bytes(["for-each-ref", "--format=delete %(refname)", `${REFS}${jobId}/`]);
  await user.text(["update-ref", "--stdin"], { input });
  if (input.length) await user.releaseAllOf(jobId);
}

/** The bases of the project's jobs, by job id. */
export async function basesOf({ store }: Services, user: Checkout, only = "*"): Promise<Map<string, JobBase>> {
  const bases = new Map<string, JobBase>();
  for (const ref of await user.list(["for-each-ref", "--format=%(refname)", `${REFS}${only}/start`])) {
    const jobId = ref.slice(REFS.length, -"/start".length);
    const base = await store.documents.get<JobBase>(`job ${jobId}`);
    if (base) bases.set(jobId, base);
  }
  return bases;
}
