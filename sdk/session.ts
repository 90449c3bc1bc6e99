import { runTurn } from "../shared/client/run-turn";
import type { TurnResult } from "../shared/client/turn-collector";
import type { Checkpoint, RestoreScope } from "../shared/protocol/checkpoint";
import type { Method, Params, Result } from "../shared/protocol/methods";
import type { SessionState } from "../shared/protocol/session";
import type { Attachment } from "../shared/protocol/turn";
import { consult, type Approver } from "./approver";
import type { Link } from "./link";
import { TurnStream, unlessFailed } from "./turn-stream";

export type SessionSettings = Omit<Params<"session/update">, "sessionId">;

export interface SendOptions extends Pick<SessionSettings, "model" | "effort" | "permissionMode"> {
  attachments?: Attachment[];
  signal?: AbortSignal;
  approver?: Approver;
}

const NOBODY = {
  decision: "deny",
  note: "Nobody can approve this here. Do what you can without it, and say what is left.",
} as const;

/** What all the handles of one session share. */
export interface SessionParts {
  link: Link;
  approver: Approver | undefined;
  /** A connection has one subscription to a session, so its turns are followed one at a time. */
  turns: { add<T>(work: () => Promise<T>): Promise<T> };
}

export class AgentSession {
  readonly id: string;
  /** As they were when the session was opened, or last updated here. */
  title: string;
  tags: string[];
  metadata: Record<string, unknown>;

  constructor(
    private readonly parts: SessionParts,
    { sessionId, title, tags, metadata }: SessionState,
  ) {
    [this.id, this.title, this.tags, this.metadata] = [sessionId, title, tags, metadata];
  }

  /** Rejects if the turn fails. A model, effort or mode that is given holds from then on. */
  send(text: string, options?: SendOptions): Promise<TurnResult> {
    return this.stream(text, options).result;
  }

  stream(text: string, options: SendOptions = {}): TurnStream<TurnResult> {
    return streamTurn(Promise.resolve({ ...this.parts, sessionId: this.id }), text, options);
  }

  async state(): Promise<SessionState> {
    return (await this.request("session/get", { sessionId: this.id })).state;
  }

  async update(changes: SessionSettings): Promise<void> {
    await this.request("session/update", { sessionId: this.id, ...changes });
    ({ title: this.title, tags: this.tags, metadata: this.metadata } = await this.state());
  }

  compact(options: Omit<Params<"session/compact">, "sessionId"> = {}): Promise<Result<"session/compact">> {
    return this.parts.turns.add(() => this.request("session/compact", { sessionId: this.id, ...options }));
  }

  async saveCheckpoint(label = new Date().toISOString()): Promise<{ id: string; checkpointId: string; label: string }> {
    const { checkpointId } = await this.parts.turns.add(() =>
      this.request("checkpoint/save", { sessionId: this.id, label }),
    );
    return { id: checkpointId, checkpointId, label };
  }

  async listCheckpoints(): Promise<Checkpoint[]> {
    return (await this.request("checkpoint/list", { sessionId: this.id })).items;
  }

  restoreCheckpoint(checkpointId: string, scope: RestoreScope = "conversation"): Promise<Result<"checkpoint/restore">> {
    return this.parts.turns.add(() => this.request("checkpoint/restore", { checkpointId, scope, confirm: true }));
  }

  private request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return this.parts.link.during((client) => client.request(method, params));
  }
}

export function streamTurn(
  opening: Promise<SessionParts & { sessionId: string }>,
  text: string,
  { attachments, signal, approver: own, model, effort, permissionMode }: SendOptions,
): TurnStream<TurnResult> {
  return new TurnStream(async (watching) => {
    const { link, turns, sessionId, approver: usual } = await opening;
    const approver = own ?? usual;
    return turns.add(() =>
      link.during(async (client) => {
        if (model ?? effort ?? permissionMode)
          await client.request("session/update", { sessionId, model, effort, permissionMode });
        const result = await runTurn(client, {
          ...{ sessionId, text, attachments, ...watching },
          approve: async (approval) =>
            (approver && (await consult(approver, watching.requestOf(sessionId, approval)))) ?? NOBODY,
        });
        return unlessFailed(result);
      }),
    );
  }, signal);
}
