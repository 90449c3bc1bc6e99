import { join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import PQueue from "p-queue";
import type { Client } from "../shared/client/client";
import type { TurnResult } from "../shared/client/turn-collector";
import { TillerError } from "../shared/protocol/errors";
import type { Params, Result } from "../shared/protocol/methods";
import type { SessionSummary } from "../shared/protocol/session";
import type { Approver } from "./approver";
import { Link } from "./link";
import { AgentSession, streamTurn, type SendOptions, type SessionParts, type SessionSettings } from "./session";
import { parallel, race } from "./tasks";
import { Lender, loanOf, type Equipment } from "./tools";
import type { TurnStream } from "./turn-stream";

export interface NamedAgent extends Pick<SessionSettings, "model" | "effort" | "permissionMode"> {
  name: string;
  description?: string;
  /** Added to Tiller's own instructions. */
  systemPrompt?: string;
  tools?: string[];
  disallowedTools?: string[];
}

export interface AgentSdkOptions
  extends Equipment, Pick<SessionSettings, "model" | "effort" | "permissionMode" | "permissions" | "spendCap"> {
  /** Default: the current folder. */
  workDir?: string;
  agents?: NamedAgent[];
  /** Without one, whatever asks is denied. */
  approver?: Approver;
  /** Where sessions are stored. Default: with the user's others, in `TILLER_HOME`. */
  sessionDirectory?: string;
  sessionManager?: { idleTimeoutMs?: number; maxSessions?: number };
  /** Laid over the process's own variables. */
  env?: Record<string, string | undefined>;
}

export interface NewSession extends SessionSettings, Pick<Params<"session/create">, "autoWorktree"> {
  id?: string;
}

export type SessionInfo = SessionSummary & { id: string };
export type ResumeOptions = SessionSettings & { fork?: boolean };

export async function createAgentSdk(options: AgentSdkOptions = {}): Promise<AgentSdk> {
  const { sessionDirectory, sessionManager, env: variables } = options;
  loanOf(options); // A mistake in a tool is told before anything starts.
  const folder = sessionDirectory && resolve(sessionDirectory);
  const store = folder ? { folder, file: join(folder, "tiller.db") } : undefined;
  return new AgentSdk(await Link.open({ variables, store, settings: sessionManager && { sessionManager } }), options);
}

export class AgentSdk {
  readonly workDir: string;
  readonly parallel = parallel;
  readonly race = race;

  /** Those of `workDir`'s project. */
  readonly sessions = {
    list: (
      filter: Pick<Params<"session/list">, "query" | "archived" | "statuses" | "kinds"> = {},
    ): Promise<SessionInfo[]> => this.list(filter),
    resume: (id: string, options?: ResumeOptions): Promise<AgentSession> => this.resumeSession(id, options),

    continueMostRecent: async (options?: ResumeOptions): Promise<AgentSession> => {
      const [latest] = (await this.list({ archived: "any" })).sort((a, b) => b.activeAt - a.activeAt);
      if (latest) return this.resumeSession(latest.id, options);
      throw new TillerError("notFound", `${this.workDir} has no session yet.`);
    },

    stats: (): Promise<Result<"session/stats">> =>
      this.link.during((client) => client.request("session/stats", { cwd: this.workDir })),

    /** Deletes for good. */
    prune: (
      which: Pick<Params<"session/prune">, "status" | "olderThan" | "dryRun">,
    ): Promise<Result<"session/prune">> =>
      this.link.during((client) => client.request("session/prune", { ...which, cwd: this.workDir, confirm: true })),
  };

  private readonly lender: Lender;
  private readonly queues = new Map<string, PQueue>();

  constructor(
    private readonly link: Link,
    private readonly options: AgentSdkOptions,
  ) {
    this.workDir = resolve(options.workDir ?? ".");
    this.lender = new Lender(link.client);
  }

  /** One turn in a new session. */
  run(text: string, options?: SendOptions): Promise<TurnResult> {
    return this.stream(text, options).result;
  }

  stream(text: string, options: SendOptions = {}): TurnStream<TurnResult> {
    return this.streamIn(this.createSession(), text, options);
  }

  runWithAgent(name: string, text: string, options: SendOptions = {}): Promise<TurnResult> {
    return this.streamIn(this.createAgentSession(name), text, options).result;
  }

  createSession({ id, ...own }: NewSession = {}): Promise<AgentSession> {
    const { model, effort, permissionMode, spendCap, permissions = [] } = this.options;
    const chosen = { ...own, permissions: [...permissions, ...(own.permissions ?? [])] };
    const params = { model, effort, permissionMode, spendCap, ...defined(chosen), cwd: this.workDir, sessionId: id };
    return this.link.during(async (client) =>
      this.open(client, (await client.request("session/create", params)).sessionId),
    );
  }

  async createAgentSession(name: string, options: NewSession = {}): Promise<AgentSession> {
    const { agents = [] } = this.options;
    const named = agents.find((agent) => agent.name === name);
    if (!named)
      throw new TillerError(
        "notFound",
        `There is no agent "${name}". The agents are: ${agents.map((agent) => agent.name).join(", ") || "none"}.`,
      );
    const { systemPrompt: instructions = "", tools, disallowedTools, model, effort, permissionMode } = named;
    return this.createSession({
      model,
      effort,
      permissionMode,
      agent: { name, instructions, tools, disallowedTools },
      ...options,
    });
  }

  /** It keeps its own model, mode and rules. This SDK's deny and ask rules are added to them. */
  resumeSession(id: string, { fork, ...changes }: ResumeOptions = {}): Promise<AgentSession> {
    return this.link.during(async (client) => {
      const { sessionId } = fork ? await client.request("session/fork", { sessionId: id }) : { sessionId: id };
      const stored = changes.permissions ?? (await client.request("session/get", { sessionId })).state.permissions;
      const missing = (this.options.permissions ?? []).filter(
        (rule) => rule.behavior !== "allow" && !stored.some((other) => isDeepStrictEqual(other, rule)),
      );
      const all = { ...changes, ...(missing.length && { permissions: [...stored, ...missing] }) };
      if (Object.keys(all).length) await client.request("session/update", { sessionId, ...all });
      return this.open(client, sessionId);
    });
  }

  /** Any method of the protocol. */
  request: Client["request"] = (method, params) => this.link.during((client) => client.request(method, params));

  /** A script need not call this: it is done when the script has nothing else to do. */
  close(): Promise<void> {
    return this.link.close();
  }

  private streamIn(opening: Promise<AgentSession>, text: string, options: SendOptions): TurnStream<TurnResult> {
    return streamTurn(
      opening.then(({ id }) => ({ ...this.partsOf(id), sessionId: id })),
      text,
      options,
    );
  }

  private async open(client: Client, sessionId: string): Promise<AgentSession> {
    await this.lender.equip(sessionId, this.options);
    return new AgentSession(this.partsOf(sessionId), (await client.request("session/get", { sessionId })).state);
  }

  private partsOf(sessionId: string): SessionParts {
    const turns = this.queues.get(sessionId) ?? new PQueue({ concurrency: 1 });
    this.queues.set(sessionId, turns);
    return { link: this.link, approver: this.options.approver, turns };
  }

  private async list(filter: Params<"session/list">): Promise<SessionInfo[]> {
    const all: SessionInfo[] = [];
    for (let cursor: string | null | undefined; cursor !== null;) {
      const page: Result<"session/list"> = await this.request("session/list", {
        ...filter,
        cwd: this.workDir,
        cursor,
        limit: 1000,
      });
      all.push(...page.items.map((item) => ({ id: item.sessionId, ...item })));
      cursor = page.nextCursor;
    }
    return all;
  }
}

function defined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, inner]) => inner !== undefined)) as T;
}
