import { hash } from "node:crypto";
import { join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import type { Client } from "../shared/client/client";
import { latestSession, listSessions } from "../shared/client/list-sessions";
import type { TurnResult } from "../shared/client/turn-collector";
import { SessionAgent } from "../shared/protocol/agent";
import { describeIssues, isKind, TillerError } from "../shared/protocol/errors";
import type { Params, Result } from "../shared/protocol/methods";
import type { SessionSummary } from "../shared/protocol/session";
import { narrowestMode } from "../shared/state/rights";
import { PLAIN_WORDING } from "../shared/util/plain-wording";
import type { Approver } from "./approver";
import { Link } from "./link";
import { Companion, dream, Memories, type DreamResult } from "./memory";
import { parallel, race } from "./parallel";
import { AgentSession, streamTurn, type SendOptions, type SessionSettings } from "./session";
import { SessionConnection } from "./session-connection";
import { Team, type TeamOptions } from "./swarm";
import { Tasks, taskTool } from "./tasks";
import { ClientTools, toClientToolset, type ClientToolOptions, type Tool } from "./tools";
import type { TurnStream } from "./turn-stream";

export interface AgentSdkOptions
  extends ClientToolOptions, Pick<SessionSettings, "model" | "effort" | "permissionMode" | "permissions" | "spendCap"> {
  /** Default: the current folder. */
  workDir?: string;
  /** Without an approver, every call that needs approval is denied. */
  approver?: Approver;
  /** Where sessions are stored. Default: with the user's others, in `TILLER_HOME`. */
  sessionDirectory?: string;
  sessionManager?: { idleTimeoutMs?: number; maxSessions?: number };
  /** Overrides the process's environment variables. */
  env?: Record<string, string | undefined>;
}

export interface NewSession extends SessionSettings, Pick<Params<"session/create">, "autoWorktree"> {
  id?: string;
  /** Added to the tools that were given to `createAgentSdk`. */
  tools?: Tool[];
}

export type RunOptions = SendOptions & Pick<NewSession, "tools">;

export type SessionInfo = SessionSummary & { id: string };
export type ResumeOptions = SessionSettings & { fork?: boolean };

const objects = z.array(z.looseObject({})).optional();
const anyValue = z.unknown().optional();
/** Catches misspelt options in plain JavaScript, which has no type checks. The server validates the values. */
const Options = z.strictObject({
  tools: objects,
  skills: objects,
  agents: objects,
  permissions: objects,
  mcpServers: anyValue,
  approver: anyValue,
  workDir: z.string().optional(),
  sessionDirectory: z.string().optional(),
  sessionManager: anyValue,
  env: anyValue,
  model: anyValue,
  effort: anyValue,
  permissionMode: anyValue,
  spendCap: anyValue,
} satisfies Record<keyof AgentSdkOptions, z.ZodType>);

export async function createAgentSdk(options: AgentSdkOptions = {}): Promise<AgentSdk> {
  const { sessionDirectory, sessionManager, env: variables } = options;
  const { error } = Options.safeParse(options, PLAIN_WORDING);
  if (error) throw new TillerError("invalidParams", `createAgentSdk: ${describeIssues(error)}.`);
  // The result is unused: this reports an invalid tool before the server starts.
  toClientToolset(options);
  const folder = sessionDirectory && resolve(sessionDirectory);
  const store = folder ? { folder, file: join(folder, "tiller.db") } : undefined;
  const settings = sessionManager && { sessionManager: { ...sessionManager, folder: resolve(options.workDir ?? ".") } };
  return new AgentSdk(await Link.open({ variables, store, settings }), options);
}

export class AgentSdk {
  readonly workDir: string;
  readonly parallel = parallel;
  readonly race = race;
  readonly tasks: Tasks;
  readonly memory: Memories;
  readonly buddy: Companion;
  readonly swarm = {
    createTeam: (options: TeamOptions): Team =>
      new Team(this.leaderOf(options.name), options, this.tasks, this.options.permissions ?? []),
  };

  /** The sessions of `workDir`'s project. */
  readonly sessions = {
    list: (
      filter: Pick<Params<"session/list">, "query" | "archived" | "statuses" | "kinds"> = {},
    ): Promise<SessionInfo[]> => this.list(filter),
    resume: (id: string, options?: ResumeOptions): Promise<AgentSession> => this.resumeSession(id, options),

    continueMostRecent: async (options?: ResumeOptions): Promise<AgentSession> => {
      const latest = await this.link.during((client) => latestSession(client, { cwd: this.workDir, archived: "any" }));
      if (latest) return this.resumeSession(latest.sessionId, options);
      throw new TillerError("notFound", `${this.workDir} has no session yet.`);
    },

    stats: (): Promise<Result<"session/stats">> =>
      this.link.during((client) => client.request("session/stats", { cwd: this.workDir })),

    /** Deletes sessions permanently. */
    prune: (
      which: Pick<Params<"session/prune">, "status" | "olderThan" | "dryRun">,
    ): Promise<Result<"session/prune">> =>
      this.link.during((client) => client.request("session/prune", { ...which, cwd: this.workDir, confirm: true })),
  };

  private readonly clientTools: ClientTools;
  private readonly connections = new Map<string, SessionConnection>();

  constructor(
    private readonly link: Link,
    private readonly options: AgentSdkOptions,
  ) {
    this.workDir = resolve(options.workDir ?? ".");
    this.clientTools = new ClientTools(link.client);
    this.memory = new Memories(this.request, this.workDir);
    this.buddy = new Companion(this.request);
    this.tasks = new Tasks(link, this.workDir, (sessionId) => this.connectionOf(sessionId).listen());
  }

  /** Runs one turn in a new session. */
  run(text: string, options?: RunOptions): Promise<TurnResult> {
    return this.stream(text, options).result;
  }

  stream(text: string, { tools, ...options }: RunOptions = {}): TurnStream<TurnResult> {
    return this.streamIn(this.createSession({ tools }), text, options);
  }

  runWithAgent(name: string, text: string, { tools, ...options }: RunOptions = {}): Promise<TurnResult> {
    return this.streamIn(this.createAgentSession(name, { tools }), text, options).result;
  }

  /** Runs a saved graph, workflow, router or agent in a new session. */
  runDefinition(
    { kind, name }: Pick<Params<"definition/run">, "kind" | "name">,
    input: string,
    options?: RunOptions,
  ): Promise<TurnResult> {
    return this.run(`/run ${kind}:"${name}" ${input}`, options);
  }

  createSession({ id, tools, ...own }: NewSession = {}): Promise<AgentSession> {
    const { model, effort, permissionMode, spendCap, permissions = [] } = this.options;
    const chosen = { ...own, permissions: [...permissions, ...(own.permissions ?? [])] };
    const params = {
      model,
      effort,
      permissionMode,
      spendCap,
      ...withoutUndefined(chosen),
      cwd: this.workDir,
      sessionId: id,
    };
    return this.link.during(async (client) =>
      this.open(client, (await client.request("session/create", params)).sessionId, tools),
    );
  }

  /** Finds the agent by name in the `agents` option, the project's files, the user's files or the built-in agents. */
  async createAgentSession(name: string, options: NewSession = {}): Promise<AgentSession> {
    const { items, problems } = await this.request("agent/list", { cwd: this.workDir });
    const inCode = toClientToolset(this.options).agents ?? [];
    const all = [...inCode, ...items];
    const named = all.find((agent) => agent.name.toLowerCase() === name.toLowerCase());
    if (!named)
      throw new TillerError(
        "notFound",
        [
          `There is no agent "${name}". The agents are: ${all.map((agent) => agent.name).join(", ")}.`,
          ...problems,
        ].join(" "),
      );
    // An agent that comes from a file can only narrow the mode that the program allows.
    const {
      permissionMode: allowed = (await this.request("session/defaults", { cwd: this.workDir })).options.permissionMode,
    } = this.options;
    const permissionMode = inCode.includes(named) ? named.permissionMode : narrowestMode(allowed, named.permissionMode);
    const { model, effort, isolation } = named;
    return this.createSession({
      model,
      effort,
      permissionMode,
      autoWorktree: Boolean(isolation),
      agent: SessionAgent.strip().parse(named),
      ...withoutUndefined(options),
    });
  }

  /** Returns a delegation tool for a session's `tools`. Every session has the Agent tool even without it. */
  createTaskTool(options?: { name?: string; description?: string }): Tool {
    return taskTool(this.tasks, options);
  }

  /** The session keeps its own model, mode and rules. This SDK's deny and ask rules are added to them. */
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

  dreamState(): Promise<Result<"dream/state">> {
    return this.request("dream/state", { cwd: this.workDir });
  }

  /** Dreams only if automatic dreaming is turned on, and enough time and sessions have passed. */
  maybeAutoDream({
    currentSessionId,
    background,
  }: { currentSessionId?: string; background?: boolean } = {}): Promise<DreamResult> {
    return dream(this.request, { cwd: this.workDir, sessionId: currentSessionId, auto: true }, background);
  }

  /** Calls any method of the protocol. */
  request: Client["request"] = (method, params) => this.link.during((client) => client.request(method, params));

  /** A script need not call this, because the SDK closes by itself when the script has nothing left to do. */
  close(): Promise<void> {
    return this.link.close();
  }

  private streamIn(opening: Promise<AgentSession>, text: string, options: SendOptions): TurnStream<TurnResult> {
    return streamTurn(
      opening.then(({ id }) => this.connectionOf(id)),
      text,
      options,
    );
  }

  private async open(client: Client, sessionId: string, tools: Tool[] = []): Promise<AgentSession> {
    await this.clientTools.register(sessionId, { ...this.options, tools: [...(this.options.tools ?? []), ...tools] });
    return new AgentSession(this.connectionOf(sessionId), (await client.request("session/get", { sessionId })).state);
  }

  private connectionOf(sessionId: string): SessionConnection {
    const connection =
      this.connections.get(sessionId) ?? new SessionConnection(this.link, sessionId, this.options.approver);
    this.connections.set(sessionId, connection);
    return connection;
  }

  /**
   * Opens a team's leader session. Its id is derived from the folder and the name, so that a later run finds it again.
   */
  private async leaderOf(team: string): Promise<SessionConnection> {
    const id = `team-${hash("sha256", `${this.workDir}\0${team}`).slice(0, 24)}`;
    await this.createSession({ id, title: team }).catch((error: unknown) => {
      if (isKind(error, "alreadyExists"))
        return this.resumeSession(id, { permissionMode: this.options.permissionMode ?? "default" });
      throw error;
    });
    return this.connectionOf(id);
  }

  private async list(filter: Params<"session/list">): Promise<SessionInfo[]> {
    const all = await this.link.during((client) => listSessions(client, { ...filter, cwd: this.workDir }));
    return all.map((item) => ({ id: item.sessionId, ...item }));
  }
}

function withoutUndefined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, inner]) => inner !== undefined)) as T;
}
