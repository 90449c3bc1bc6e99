import * as z from "zod";

/** Every kind of error, with what it means. A kind never changes; the wording of a message may. */
export const errorKinds = {
  parseError: "The input is not a frame of valid JSON.",
  invalidRequest: "The input is not a JSON-RPC 2.0 message.",
  tooLarge: "The input is over a stated limit.",
  tooMany: "A source has sent more new triggers in a minute than its limit. This one was not stored.",
  unknownMethod: "No method has that name.",
  invalidParams: "The parameters are invalid for the method.",
  notFound: "No session, approval, message or file has that id or path.",
  alreadyExists: "The id is already in use.",
  alreadyResolved: "The approval or proposal was already answered or withdrawn.",
  folderMissing: "The session's folder does not exist.",
  invalidSettings: "A settings file or an environment variable cannot be read.",
  notGitRepository: "A worktree needs a git repository with at least one commit.",
  gitFailed: "A git command failed. The message has git's reason.",
  noWorktree: "The session works in place, so it has no worktree or branch.",
  confirmationRequired: "The method changes files or deletes something, and needs `confirm: true`.",
  conflict: "A file is not as expected. Nothing was changed, and `data.conflicts` lists the files.",
  badArtifact: "A job's pack or artifact has a wrong size, hash or path. Nothing of it was used.",
  turnRunning: "The session is in the middle of a turn.",
  staleRevision: "The session has changed since the `seq` that was given. Nothing was sent.",
  cancelled: "The client cancelled the request with `model/abort`.",
  closed: "The server has been closed.",
  unavailable: "The feature is turned off, another process runs it, or a machine or the database is unreachable.",
  forbidden: "A machine's owner or a server's operator does not allow it.",
  notArchived: "Only an archived session can be deleted.",
  readOnly: "An agent's session or a built-in definition cannot be changed.",
  noModel: "No model is chosen.",
  missingKey: "The provider needs a key, and none was given.",
  authentication: "The provider refused the key.",
  missingWorkspace: "The Anthropic key belongs to no workspace, and the provider has no valid `workspaceId`.",
  unreachable: "The provider's address does not answer.",
  unknownModel: "The provider, or the model at that provider, does not exist.",
  providerBusy: "The provider is rate limiting, overloaded, or broke off its reply.",
  contextOverflow: "The conversation no longer fits the model's window.",
  providerRefused: "The provider refused the request for another reason, which the message carries.",
  modelDeclined: "The model, or the provider's filter, declined to answer.",
  outputLimit: "The model's replies were cut off at its output limit.",
  spendCap: "A spend cap is reached, so no request was sent.",
  goalBudget: "A goal's budget is spent, so no request was sent.",
  goalStopped: "The goal was paused, blocked or cancelled before it was reached.",
  limit: "An agent's limit of depth, number, replies or time is reached.",
  cycle: "A definition contains itself, or its edges form a loop with no limit. The message has the path.",
  invalidDefinition: "A definition or its file is invalid.",
  invalidCase: "A case of `tiller eval` cannot be read, or would measure nothing.",
  noSandbox: "The work needs the sandbox, which cannot start.",
  nodeFailed: "A node of a run failed or was stopped.",
  loop: "The model kept repeating calls, or the context was compacted again and again, with no progress.",
  storageFailed: "A file or the store cannot be written, as when the disk is full. Nothing was saved.",
  storeDamaged: "The store's file is damaged. `tiller store restore` or `tiller store reset` replaces it.",
  storeTooNew: "A newer Tiller has upgraded the store.",
  internal: "An unexpected error occurred in Tiller or on the machine. The server's log has the details.",
} as const;

export type ErrorKind = keyof typeof errorKinds;

export const PauseScope = z
  .enum(["goal", "worker", "automation"])
  .describe(
    "The scope says which default budget is spent. `automation` covers everything that triggers and initiative start in a day.",
  );
export type PauseScope = z.infer<typeof PauseScope>;

export const Conflict = z.object({ path: z.string(), reason: z.string() }).meta({ id: "Conflict" });
export type Conflict = z.infer<typeof Conflict>;

export const Problem = z
  .object({
    kind: z.enum(Object.keys(errorKinds) as ErrorKind[]),
    message: z.string().describe("The message gives the cause and the next step, for a person to read."),
    conflicts: z.array(Conflict).optional(),
    pause: PauseScope.optional().describe(
      "This is set on a `spendCap` error if the budget is a default one, which `spend/resume` renews.",
    ),
  })
  .meta({ id: "Problem" });
export type Problem = z.infer<typeof Problem>;

export class TillerError extends Error {
  override readonly name = "TillerError";

  constructor(
    readonly kind: ErrorKind,
    message: string,
    readonly conflicts?: Conflict[],
  ) {
    super(message);
  }
}

/** A default budget is spent. Unlike a cap that the user has set, one click renews it. */
export class SpendPaused extends TillerError {
  constructor(
    readonly scope: PauseScope,
    message: string,
  ) {
    super("spendCap", message);
  }
}

export function messageOf(error: unknown): string {
  // A ZodError's own message is its issues as JSON.
  if (error instanceof z.ZodError) return `Invalid data. ${describeIssues(error)}`;
  return error instanceof Error ? error.message : String(error);
}

const NO_HOME = "Your account has no home folder. Set HOME to a folder that you can write to.";
/** Node's own messages for these calls name only the call. */
const FAILED_CALLS = new Map<unknown, string>([
  ["uv_cwd", "The current folder no longer exists. Change to one that does, and try again."],
  ["uv_os_homedir", NO_HOME],
  ["uv_os_get_passwd", NO_HOME],
]);

export function problemOf(error: unknown): Problem {
  const explanation = FAILED_CALLS.get((error as { syscall?: unknown } | undefined)?.syscall);
  if (explanation) return { kind: "internal", message: explanation };
  if (/^(ENOSPC|EDQUOT)$/.test(String((error as { code?: unknown } | undefined)?.code)))
    return {
      kind: "storageFailed",
      message: `The disk is full. Free some space, and try again. (${messageOf(error)})`,
    };
  if (!(error instanceof TillerError)) return { kind: "internal", message: messageOf(error) };
  if (error instanceof SpendPaused) return { kind: error.kind, message: error.message, pause: error.scope };
  return { kind: error.kind, message: error.message, ...(error.conflicts && { conflicts: error.conflicts }) };
}

export function isKind(error: unknown, ...kinds: ErrorKind[]): error is TillerError {
  return error instanceof TillerError && kinds.includes(error.kind);
}

export function requireConfirmation(confirm: boolean | undefined, effect: string): void {
  if (!confirm) throw new TillerError("confirmationRequired", `This ${effect}. Send it again with confirm: true.`);
}

const STANDARD_CODES: Partial<Record<ErrorKind, number>> = {
  parseError: -32700,
  invalidRequest: -32600,
  tooLarge: -32600,
  unknownMethod: -32601,
  invalidParams: -32602,
  internal: -32603,
};

/** The JSON-RPC form of an error. Clients branch on `data.kind`; the code is there only for generic clients. */
export function rpcErrorOf(error: unknown): { code: number; message: string; data: Problem } {
  const data = problemOf(error);
  return { code: STANDARD_CODES[data.kind] ?? -32000, message: data.message, data };
}

/** Describes, on one line, each way in which a value fails its schema. */
export function describeIssues(error: z.ZodError): string {
  return error.issues.map(({ path, message }) => (path.length ? `${path.join(".")}: ${message}` : message)).join("; ");
}
