// Teams of agents. A team's leader is a session, its teammates are that session's tasks, and their inboxes are the
// mailboxes.

import { TillerError } from "../shared/protocol/errors";
import type { SessionEvent } from "../shared/protocol/events";
import type { Method, Params, Result } from "../shared/protocol/methods";
import type { PermissionMode, Rule } from "../shared/protocol/permissions";
import { addToTranscript, type TranscriptItem } from "../shared/state/transcript";
import type { Approver } from "./approver";
import type { SessionConnection } from "./session-connection";
import type { TaskInfo, TaskResult, Tasks } from "./tasks";

export interface TeamOptions {
  /** If the folder already has a team of this name, that team is resumed. */
  name: string;
  leader?: string;
  /** If true, a message wakes its teammate. Otherwise the teammate waits for `continueFromMailbox`. */
  continuous?: boolean;
}

export interface RuntimeContext {
  permissions?: Rule[];
  permissionMode?: PermissionMode;
  approver?: Approver;
}

export type Teammate = Omit<Params<"task/start">, "sessionId" | "quiet"> & { name: string };

export class Team {
  readonly name: string;
  readonly leader: string;
  /** The chain of set-up steps. Every call waits for it, and fails if a step failed. */
  private ready: Promise<SessionConnection>;

  constructor(
    opening: Promise<SessionConnection>,
    { name, leader = "lead", continuous = false }: TeamOptions,
    private readonly tasks: Tasks,
    private readonly ownRules: Rule[],
  ) {
    this.name = name;
    this.leader = leader;
    this.ready = opening;
    this.prepare(({ link, sessionId }) =>
      link.during((client) =>
        client.request("team/create", { sessionId, name, leader, continuous, wakesLeader: false }),
      ),
    );
  }

  /**
   * Applies to all teammates from their next tool call. Omitted fields keep their values, and the SDK's own rules still
   * apply.
   */
  setRuntimeContext({ permissions, permissionMode, approver }: RuntimeContext): void {
    this.prepare((connection) => {
      connection.approver = approver ?? connection.approver;
      const changes = {
        sessionId: connection.sessionId,
        permissions: permissions && [...this.ownRules, ...permissions],
        permissionMode,
      };
      return connection.link.during((client) => client.request("session/update", changes));
    });
  }

  /** Starts a teammate, and resolves when its first task is done. */
  async spawn(teammate: Teammate): Promise<TaskResult> {
    const { sessionId } = await this.ready;
    return this.tasks.wait((await this.tasks.start({ ...teammate, sessionId })).id);
  }

  async message(name: string, text: string): Promise<TaskInfo> {
    return this.tasks.message(await this.idOf(name), text, { asMail: true });
  }

  async continueFromMailbox(name: string): Promise<TaskResult> {
    return this.tasks.wait((await this.tasks.continue(await this.idOf(name))).id);
  }

  /** Resumes a teammate where it ended, even after a stop or a restart. */
  async reenter(name: string, prompt = "Go on where you left off."): Promise<TaskResult> {
    return this.tasks.wait((await this.runBackground(name, prompt)).id);
  }

  async runBackground(name: string, prompt: string): Promise<TaskInfo> {
    return this.tasks.message(await this.idOf(name), prompt);
  }

  async teammates(): Promise<TaskInfo[]> {
    const { sessionId } = await this.ready;
    return (await this.tasks.list({ sessionId })).filter(({ parentId }) => parentId === sessionId);
  }

  /** The leader's mailbox: what teammates have written and reported. */
  async inbox(): Promise<{ from: string; text: string; outcome?: string }[]> {
    const { inbox } = (await this.request("session/get", { sessionId: (await this.ready).sessionId })).state;
    return inbox.map(({ from, text, outcome }) => ({ from: from?.name ?? "", text, outcome }));
  }

  async transcript(name: string): Promise<TranscriptItem[]> {
    const sessionId = await this.idOf(name);
    const all: SessionEvent[] = [];
    while (all[0]?.seq !== 1)
      all.unshift(...(await this.request("session/events", { sessionId, beforeSeq: all[0]?.seq, limit: 1000 })).events);
    return all.reduce(addToTranscript, []);
  }

  async waitForIdle(): Promise<TaskInfo[]> {
    for (;;) {
      const teammates = await this.teammates();
      const busy = teammates.find(({ endedAt }) => endedAt === null);
      if (!busy) return teammates;
      await this.tasks.wait(busy.id);
    }
  }

  private prepare(step: (connection: SessionConnection) => Promise<unknown>): void {
    this.ready = this.ready.then((connection) => step(connection).then(() => connection));
    this.ready.catch(() => undefined);
  }

  private async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return (await this.ready).link.during((client) => client.request(method, params));
  }

  private async idOf(name: string): Promise<string> {
    const all = await this.teammates();
    const found = all.find((teammate) => teammate.name.toLowerCase() === name.toLowerCase());
    if (found) return found.id;
    throw new TillerError(
      "notFound",
      `${this.name} has no teammate "${name}". It has: ${all.map((one) => one.name).join(", ") || "none"}.`,
    );
  }
}
