import type { Client } from "../shared/client/client";
import { runGoal, runTurn, type TurnWatch } from "../shared/client/run-turn";
import type { TurnResult } from "../shared/client/turn-collector";
import type { Checkpoint, RestoreScope } from "../shared/features/checkpoints/protocol";
import type { Method, Params, Result } from "../shared/protocol/methods";
import type { SessionState } from "../shared/protocol/session";
import type { Attachment } from "../shared/protocol/turn-methods";
import type { Approver } from "./approver";
import { dream, type DreamResult } from "./memory";
import type { SessionConnection } from "./session-connection";
import { cancelledResult, throwIfFailed, TurnStream } from "./turn-stream";
import { warnOfUnknownOptions } from "./unknown-options";

export type SessionSettings = Omit<Params<"session/update">, "sessionId">;

export interface SendOptions extends Pick<SessionSettings, "model" | "effort" | "permissionMode"> {
  attachments?: Attachment[];
  signal?: AbortSignal;
  approver?: Approver;
}

export interface CompactState {
  compactCount: number;
  history: Result<"session/compactions">["items"];
  consecutiveFailures: number;
  hasSessionMemory: boolean;
  sessionMemory?: Result<"session/memory">["memory"];
  summaryMessage?: string | null;
}

export class AgentSession {
  readonly id: string;
  /** `title`, `tags` and `metadata` are as they were when this handle was opened, or when its `update` last ran. */
  title: string;
  tags: string[];
  metadata: Record<string, unknown>;

  constructor(
    private readonly connection: SessionConnection,
    { sessionId, title, tags, metadata }: SessionState,
  ) {
    this.id = sessionId;
    this.title = title;
    this.tags = tags;
    this.metadata = metadata;
  }

  /** Rejects if the turn fails. A model, effort or mode in `options` also applies to later turns. */
  send(text: string, options?: SendOptions): Promise<TurnResult> {
    return this.stream(text, options).result;
  }

  stream(text: string, options: SendOptions = {}): TurnStream<TurnResult> {
    return streamTurn(this.connection, text, options);
  }

  /** Sets a goal, and resolves when it has stopped. The result's `goal` says how. */
  runGoal(
    goal: Omit<Params<"goal/set">, "sessionId">,
    options: Omit<SendOptions, "attachments"> = {},
  ): Promise<TurnResult> {
    return streamWork(this.connection, options, (client, watch) => runGoal(client, watch, goal)).result;
  }

  async state(): Promise<SessionState> {
    return (await this.request("session/get", { sessionId: this.id })).state;
  }

  async update(changes: SessionSettings): Promise<void> {
    await this.request("session/update", { sessionId: this.id, ...changes });
    const { title, tags, metadata } = await this.state();
    this.title = title;
    this.tags = tags;
    this.metadata = metadata;
  }

  compact(options: Omit<Params<"session/compact">, "sessionId"> = {}): Promise<Result<"session/compact">> {
    return this.connection.take(() => this.request("session/compact", { sessionId: this.id, ...options }));
  }

  extractMemory(): Promise<Result<"session/extractMemory">> {
    return this.connection.take(() => this.request("session/extractMemory", { sessionId: this.id }));
  }

  async compactState(
    options: { includeSessionMemory?: boolean; includeSummaryMessage?: boolean } = {},
  ): Promise<CompactState> {
    const { items: history, consecutiveFailures } = await this.request("session/compactions", { sessionId: this.id });
    const { memory, summaryMessage } = await this.request("session/memory", { sessionId: this.id });
    return {
      compactCount: history.length,
      history,
      consecutiveFailures,
      hasSessionMemory: memory !== null,
      ...(options.includeSessionMemory && { sessionMemory: memory }),
      ...(options.includeSummaryMessage && { summaryMessage }),
    };
  }

  async dream({
    extraContext,
    background,
  }: { extraContext?: string; background?: boolean } = {}): Promise<DreamResult> {
    return dream(
      this.request.bind(this),
      { cwd: (await this.state()).cwd, sessionId: this.id, extraContext },
      background,
    );
  }

  async saveCheckpoint(label = new Date().toISOString()): Promise<{ id: string; checkpointId: string; label: string }> {
    const { checkpointId } = await this.connection.take(() =>
      this.request("checkpoint/save", { sessionId: this.id, label }),
    );
    return { id: checkpointId, checkpointId, label };
  }

  async listCheckpoints(): Promise<Checkpoint[]> {
    return (await this.request("checkpoint/list", { sessionId: this.id })).items;
  }

  /** Returns what restoring the files would change, and which files have conflicts. */
  previewCheckpoint(checkpointId: string): Promise<Result<"checkpoint/preview">> {
    return this.connection.take(() => this.request("checkpoint/preview", { checkpointId }));
  }

  restoreCheckpoint(checkpointId: string, scope: RestoreScope = "conversation"): Promise<Result<"checkpoint/restore">> {
    return this.connection.take(() => this.request("checkpoint/restore", { checkpointId, scope, confirm: true }));
  }

  private request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return this.connection.link.during((client) => client.request(method, params));
  }
}

export function streamTurn(
  opening: SessionConnection | Promise<SessionConnection>,
  text: string,
  options: SendOptions,
): TurnStream<TurnResult> {
  return streamWork(opening, options, (client, watch) =>
    runTurn(client, { ...watch, text, attachments: options.attachments }).then(throwIfFailed),
  );
}

function streamWork(
  opening: SessionConnection | Promise<SessionConnection>,
  options: SendOptions,
  work: (client: Client, watch: TurnWatch) => Promise<TurnResult>,
): TurnStream<TurnResult> {
  warnOfUnknownOptions(options, ["model", "effort", "permissionMode", "attachments", "signal", "approver"]);
  const { signal, approver, model, effort, permissionMode } = options;
  return new TurnStream(async (watching) => {
    // An open connection is not awaited, so that the message keeps its order among calls made in the same tick.
    const connection = opening instanceof Promise ? await opening : opening;
    const { sessionId } = connection;
    const result = await connection.take(async (client) => {
      if (model ?? effort ?? permissionMode)
        await client.request("session/update", { sessionId, model, effort, permissionMode });
      return work(client, { sessionId, ...watching, approve: connection.approve(approver) });
    }, watching.signal);
    return result ?? cancelledResult(sessionId);
  }, signal);
}
