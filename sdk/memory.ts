// Memories, proposals, dreams and the buddy, for one folder.

import type { Client } from "../shared/client/client";
import type { Buddy } from "../shared/features/buddy/settings";
import type { Memory } from "../shared/features/memory/protocol";
import type { MemorySettings } from "../shared/features/memory/settings";
import type { Params, Result } from "../shared/protocol/methods";
import type { Proposal } from "../shared/protocol/proposal";
import { infoOf, type TaskInfo, type TaskResult } from "./tasks";

type Request = Client["request"];

export class Memories {
  constructor(
    private readonly request: Request,
    private readonly cwd: string,
  ) {}

  async list(): Promise<Memory[]> {
    return (await this.request("memory/list", { cwd: this.cwd })).items;
  }

  async findRelevantMemories(
    query: string,
    options: Pick<Params<"memory/search">, "limit" | "maxTokens"> = {},
  ): Promise<Memory[]> {
    return (await this.request("memory/search", { ...options, query, cwd: this.cwd })).items;
  }

  updateSettings(changes: MemorySettings): Promise<MemorySettings> {
    return this.request("memory/updateSettings", changes);
  }

  async proposals(): Promise<Proposal[]> {
    return (await this.request("proposal/list", { cwd: this.cwd })).items;
  }

  async apply(proposalId: string): Promise<Proposal> {
    return (await this.request("proposal/apply", { proposalId })).proposal;
  }

  async reject(proposalId: string): Promise<Proposal> {
    return (await this.request("proposal/reject", { proposalId })).proposal;
  }

  /** What the next extraction would send the model. */
  async buildSessionMemoryPrompt(sessionId: string): Promise<{ system: string; text: string }> {
    return (await this.request("session/memory", { sessionId })).prompt;
  }

  /** The notes as the model would get them after a compaction. */
  async buildSessionMemorySummary(sessionId: string): Promise<string | null> {
    return (await this.request("session/memory", { sessionId })).summaryMessage;
  }
}

/** The API of `sdk.buddy`. */
export class Companion {
  constructor(private readonly request: Request) {}

  state(): Promise<Result<"buddy/get">> {
    return this.request("buddy/get", {});
  }

  async get(): Promise<Buddy | null> {
    return (await this.state()).buddy;
  }

  async getPromptContext(): Promise<string | null> {
    return (await this.state()).promptContext;
  }

  hatch(buddy: Params<"buddy/hatch">): Promise<Result<"buddy/get">> {
    return this.request("buddy/hatch", buddy);
  }

  pet(): Promise<Result<"buddy/get">> {
    return this.request("buddy/pet", {});
  }

  mute(): Promise<Result<"buddy/get">> {
    return this.request("buddy/mute", { muted: true });
  }

  unmute(): Promise<Result<"buddy/get">> {
    return this.request("buddy/mute", { muted: false });
  }
}

export interface DreamResult {
  skipped: boolean;
  /** Why it was skipped. */
  reason: Result<"dream/start">["blockedBy"];
  task?: TaskInfo;
  /** Missing if the dream runs in the background. */
  result?: TaskResult;
  proposals: Proposal[];
  /** The files that the proposals would change. None of them has been written. */
  touchedFiles: string[];
}

export async function dream(request: Request, params: Params<"dream/start">, background = false): Promise<DreamResult> {
  const { task, blockedBy: reason } = await request("dream/start", params);
  const started = { skipped: !task, reason, task: task ? infoOf(task) : undefined };
  if (!task || background) return { ...started, proposals: [], touchedFiles: [] };
  const { task: ended, text } = await request("task/wait", { taskId: task.taskId });
  const proposals = (await request("proposal/list", { cwd: params.cwd })).items.filter(
    ({ source }) => source.filedBy === task.taskId,
  );
  const touchedFiles = [...new Set(proposals.flatMap(({ changes }) => changes.map(({ path }) => path)))];
  return { ...started, result: { ...infoOf(ended), text }, proposals, touchedFiles };
}
