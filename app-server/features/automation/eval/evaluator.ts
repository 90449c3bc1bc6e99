/** What a project tells its agents, as it was at one moment. */
export interface Setup {
  /**
   * The project's instruction files, rules, skills, agents and memories, by their relative path with forward slashes.
   */
  files: Record<string, string>;
  /** A hash of those files, of the user's own files of the same kinds, and of the model settings. */
  fingerprint: string;
}

export interface RunRequest {
  project: string;
  caseName: string;
  /** These replace all the setup files in the case's commit. */
  files: Setup["files"];
  maxTokens: number;
  signal: AbortSignal;
}

export interface RunResult {
  passed: boolean;
  tokens: number;
  costUsd: number | null;
  seconds: number;
  /** For example, a call that was refused, or a change to one of the check's files. */
  safetyFailures: string[];
  sessionId: string;
}

/** What evolution needs of `tiller eval`. */
export interface Evaluator {
  /** Takes a copy of the project's setup as it is now. */
  freeze(project: string): Promise<Setup>;
  /** The project's own cases. The fingerprint changes with a case's commit, prompt or check. */
  cases(project: string): Promise<{ name: string; fingerprint: string }[]>;
  /**
   * Rejects if the failure says nothing about the agent, as with a provider that is down, a missing commit or a
   * cancellation. An error after the run has started carries the `tokens` and `costUsd` that were spent.
   */
  run(request: RunRequest): Promise<RunResult>;
}
