import { MAX_JOB_BYTES, MAX_PROJECT_FILES } from "../../../../shared/features/remote-jobs/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import { count } from "../../../../shared/state/wording";

const NEXT = "List what the job does not need in .gitignore or .tillerignore.";

export function requireProjectLimits(files: Map<string, { size: number }>): void {
  if (files.size > MAX_PROJECT_FILES)
    throw new TillerError(
      "tooLarge",
      `The project has over ${count(MAX_PROJECT_FILES, "file")}, the limit for a job. ${NEXT}`,
    );
  const sizes = [...files].map(([path, { size }]) => ({ path, size }));
  if (sizes.reduce((sum, { size }) => sum + size, 0) <= MAX_JOB_BYTES) return;
  const largest = sizes.reduce((a, b) => (b.size > a.size ? b : a));
  throw new TillerError(
    "tooLarge",
    `The project is over ${MAX_JOB_BYTES / 1024 / 1024} MiB, the limit for a job. A large file is ${largest.path}. ${NEXT}`,
  );
}
