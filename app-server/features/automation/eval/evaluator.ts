/** What a project tells its agents, as it was at one moment. */
export interface Setup {
  /** Its instruction files, rules, skills, agents and memories, by their path from the project with forward slashes. */
  files: Record<string, string>;
  /** Also covers the user's own files of those kinds, and the model. */
  fingerprint: string;
}

export interface Trial {
  project: string;
  caseName: string;
  /** In place of all such files that the case's commit has. */
  files: Setup["files"];
  maxTokens: number;
  signal: AbortSignal;
}

export interface TrialResult {
  passed: boolean;
  tokens: number;
  costUsd: number | null;
  seconds: number;
  /** Such as a call that was refused, or a change to a file of the check. */
  safetyFailures: string[];
  sessionId: string;
}

/** What evolution needs of `tiller eval`. */
export interface Evaluator {
  freeze(project: string): Promise<Setup>;
  /** The project's own cases. The fingerprint changes with a case's commit, prompt or check. */
  cases(project: string): Promise<{ name: string; fingerprint: string }[]>;
  /** Rejects where it says nothing of the agent: a provider that is down, a missing commit, a cancellation. An error after its start has the `tokens` and `costUsd` spent. */
  run(trial: Trial): Promise<TrialResult>;
}
