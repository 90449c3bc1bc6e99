import PQueue from "p-queue";
import type { Client } from "../../shared/client/client";
import { rejoinTurn, runTurn, type TurnWatch } from "../../shared/client/run-turn";
import type { TurnResult } from "../../shared/client/turn-collector";
import { isKind, TillerError } from "../../shared/protocol/errors";
import { narrowestAccess } from "../../shared/state/rights";
import { KeyedMutex } from "../../shared/util/keyed-mutex";
import { answerOf, askApprover, requestOf, type Approver, type Decision } from "../approver";
import type { AgentSpec, ModelChoice, RunResult, RunState } from "../core";
import { ModelRegistry } from "../providers";
import type { SessionSettings } from "../session";
import { warnOfUnknownOptions } from "../unknown-options";
import { runningTool, type Tool } from "../tools";
import { cancelledResult, TurnStream, throwIfFailed, runQueued, type Watching } from "../turn-stream";
import type { Middleware } from "./middleware";
import { RuntimeServices } from "./services";
import { serverNameOf, Tenants, type Tenant } from "./tenants";

export interface RuntimeOptions {
  models: ModelRegistry;
  defaultModel?: ModelChoice;
  services?: RuntimeServices;
  middleware?: Middleware[];
  /** The tools that an `AgentSpec` may name: the program's own, and Tiller's built-in ones by name. */
  tools?: (Tool | string)[];
  /** The limit on concurrent runs, across all tenants. Default: 8. */
  maxConcurrency?: number;
}

export interface RunOptions {
  tenantId?: string;
  /** Needs the `sessions` service. Each tenant has its own ids. */
  sessionId?: string;
  /** The `revision` of the last result. Use 0 for a session that must not exist yet. */
  revision?: number;
  /** Needs the `workspace` service. */
  workspaceId?: string;
  /** If there is no approver, or it returns undefined, an approval interrupts the run. */
  approver?: Approver;
  signal?: AbortSignal;
}

const DEFAULT_TENANT = "local";
const DEFAULT_CONCURRENCY = 8;

export class RunHandle extends TurnStream<RunResult> {
  constructor(
    private readonly state: RunState,
    ...stream: ConstructorParameters<typeof TurnStream<RunResult>>
  ) {
    super(...stream);
  }

  snapshot(): RunState {
    return structuredClone(this.state);
  }
}

/** Runs agents on Tiller's server with only the models, tools and services that the program supplies. */
export class AgentRuntime {
  readonly services: RuntimeServices;
  readonly middleware: readonly Middleware[];
  readonly tools: readonly (Tool | string)[];
  private readonly tenants: Tenants;
  private readonly slots: PQueue;
  private readonly sessionTurns = new KeyedMutex();

  constructor(private readonly options: RuntimeOptions) {
    const {
      models,
      services = new RuntimeServices(),
      middleware = [],
      tools = [],
      maxConcurrency = DEFAULT_CONCURRENCY,
    } = options;
    if (!(models instanceof ModelRegistry)) throw new TillerError("invalidParams", "`models` must be a ModelRegistry.");
    this.services = services;
    this.middleware = middleware;
    this.tools = tools;
    this.tenants = new Tenants(models, services, maxConcurrency);
    this.slots = new PQueue({ concurrency: maxConcurrency });
  }

  /** Rejects if the turn fails. */
  run(agent: AgentSpec, input: string, options?: RunOptions): Promise<RunResult> {
    return this.stream(agent, input, options).result;
  }

  stream(agent: AgentSpec, input: string, options: RunOptions = {}): RunHandle {
    warnOfUnknownOptions(options, ["tenantId", "sessionId", "revision", "workspaceId", "approver", "signal"]);
    const { tenantId = DEFAULT_TENANT, sessionId = null, workspaceId = null, revision } = options;
    const state: RunState = { status: "pending", tenantId, sessionId, turnId: null, workspaceId, interruptions: [] };
    return this.handle(state, options, async (tenant, watchOf) => {
      if (sessionId !== null && !this.services.has("sessions"))
        throw new TillerError(
          "invalidParams",
          `The session "${sessionId}" cannot be kept, as the runtime has no "sessions" service. Register one, or give no sessionId.`,
        );
      const open = (): Promise<number | undefined> => this.openSession(tenant.link.client, agent, state, revision);
      const ifSeq = await open().catch((error: unknown) => {
        if (isKind(error, "alreadyExists")) return open(); // Another process made it at the same moment.
        throw error;
      });
      const watch = await this.registerTools(tenant, agent, watchOf());
      return runTurn(tenant.link.client, { ...watch, text: input, ifSeq });
    });
  }

  /** Resumes an interrupted run. `decision` answers the approval that the run waits for. */
  resume(
    agent: AgentSpec,
    from: RunState,
    decision: Decision,
    options: Pick<RunOptions, "tenantId" | "approver" | "signal"> = {},
  ): RunHandle {
    const state: RunState = {
      ...from,
      status: "pending",
      tenantId: options.tenantId ?? from.tenantId,
      interruptions: [],
    };
    return this.handle(state, options, async (tenant, watchOf) => {
      if (!from.sessionId || !from.turnId)
        throw new TillerError("invalidParams", "That run has not begun, so it cannot be resumed.");
      const watch = await this.registerTools(tenant, agent, watchOf());
      const isDecided = (id: string): boolean => from.interruptions.some(({ approvalId }) => approvalId === id);
      return rejoinTurn(tenant.link.client, from.turnId, {
        ...watch,
        approve: async (approval, isOwn) =>
          isDecided(approval.approvalId) ? answerOf(decision) : watch.approve(approval, isOwn),
      });
    });
  }

  close(): Promise<void> {
    return this.tenants.close();
  }

  private handle(
    state: RunState,
    options: RunOptions,
    begin: (tenant: Tenant, watchOf: () => TurnWatch) => Promise<TurnResult>,
  ): RunHandle {
    const run = async (tenant: Tenant, watching: Watching): Promise<RunResult> => {
      state.status = "running";
      const turn = throwIfFailed(
        await begin(tenant, () => this.watchOf(tenant.link.client, state, watching, options.approver)),
      );
      const { sessionId, text: output, toolCalls, usage } = turn;
      const status = turn.status as RunResult["status"];
      const { seq: revision } = (await tenant.link.client.request("session/get", { sessionId })).state;
      state.status = status;
      return { status, output, toolCalls, usage, sessionId, revision, interruptions: state.interruptions, state };
    };
    const queued = async (watching: Watching): Promise<RunResult> => {
      const start = (): Promise<RunResult> => this.tenants.use(state.tenantId, (tenant) => run(tenant, watching));
      // A run that a tool starts takes no slot of its own. It uses the slot of the run that waits for the tool.
      const inSlot = runningTool.getStore()
        ? start
        : () => runQueued((work) => this.slots.add(work), start, watching.signal);
      const afterEarlierTurns = (work: () => Promise<void>): Promise<void> => this.inSession(state, work);
      const result = await runQueued(afterEarlierTurns, inSlot, watching.signal).catch((error: unknown) => {
        state.status = "failed";
        throw error;
      });
      if (result) return result;
      // The run was cancelled while it was still queued.
      const { sessionId, toolCalls, usage } = cancelledResult(state.sessionId ?? "");
      state.status = "cancelled";
      const revision = options.revision ?? 0;
      return { status: "cancelled", output: "", toolCalls, usage, sessionId, revision, interruptions: [], state };
    };
    return new RunHandle(state, queued, options.signal);
  }

  /** The turns of one session come one after another, and take no slot while they wait. */
  private inSession({ tenantId, sessionId }: RunState, work: () => Promise<void>): Promise<void> {
    return sessionId === null ? work() : this.sessionTurns.run(JSON.stringify([tenantId, sessionId]), work);
  }

  private watchOf(client: Client, state: RunState, watching: Watching, approver: Approver | undefined): TurnWatch {
    const sessionId = state.sessionId ?? "";
    const interruption = new AbortController();
    return {
      ...watching,
      sessionId,
      leave: interruption.signal,
      onEvent(event) {
        if (event.type === "message.delivered") state.turnId ??= event.message.turnId;
        watching.onEvent(event);
      },
      approve: async (approval, isOwn) => {
        if (!isOwn) return undefined;
        const request = await requestOf(client, sessionId, approval);
        for (const ask of [...this.middleware.map(({ approve }) => approve), approver]) {
          const answer = ask && (await askApprover(ask, request));
          if (answer) return answer;
        }
        if (watching.signal.aborted) return undefined;
        state.interruptions = [request];
        interruption.abort();
        return undefined;
      },
    };
  }

  /** Returns the `seq` that the session must still be at, if the caller gave a revision. */
  private async openSession(
    client: Client,
    agent: AgentSpec,
    state: RunState,
    revision: number | undefined,
  ): Promise<number | undefined> {
    const settings = this.settingsFor(agent);
    const cwd = await this.folderOf(state);
    const { sessionId } = state;
    const stored =
      sessionId === null
        ? undefined
        : await client.request("session/get", { sessionId }).then(
            ({ state }) => state,
            (error: unknown) => {
              if (!isKind(error, "notFound")) throw error;
            },
          );
    if (revision !== undefined && revision !== (stored?.seq ?? 0))
      throw new TillerError(
        "staleRevision",
        `The session is at revision ${stored?.seq ?? 0}, not ${revision}. Nothing was sent.`,
      );
    if (!stored) {
      const created = await client.request("session/create", {
        ...settings,
        cwd,
        sessionId: sessionId ?? undefined,
        metadata: { workspaceId: state.workspaceId },
      });
      state.sessionId = created.sessionId;
      return undefined;
    }
    if (stored.approvals.length)
      throw new TillerError("turnRunning", "The session's last run is interrupted. Resume it first.");
    if ((stored.metadata.workspaceId ?? null) !== state.workspaceId)
      throw new TillerError("invalidParams", `The session "${stored.sessionId}" belongs to another workspace.`);
    const changes = Object.entries(settings).filter(
      ([key, value]) =>
        value !== undefined && JSON.stringify(value) !== JSON.stringify(stored[key as keyof SessionSettings]),
    );
    if (changes.length)
      await client.request("session/update", { sessionId: stored.sessionId, ...Object.fromEntries(changes) });
    if (revision === undefined) return undefined;
    // The update above logged one event.
    return changes.length ? revision + 1 : revision;
  }

  private async folderOf({ workspaceId, tenantId }: RunState): Promise<string | undefined> {
    if (workspaceId === null) return undefined;
    const workspaces = await this.services.get("workspace");
    if (workspaces) return workspaces.pathOf(workspaceId, tenantId);
    throw new TillerError(
      "invalidParams",
      `The workspace "${workspaceId}" cannot be found, as the runtime has no "workspace" service.`,
    );
  }

  private settingsFor(agent: AgentSpec): SessionSettings {
    const { model = this.options.defaultModel, effort = "default", name, instructions } = agent;
    if (!model) throw new TillerError("noModel", `Neither the agent "${name}" nor the runtime names a model.`);
    const workspaceAccess = narrowestAccess(...this.middleware.map((one) => one.workspaceAccess));
    const all = this.middleware.flatMap(({ settings }) => settings ?? []);
    return {
      model: `${serverNameOf(this.options.models.get(model.provider).id)}/${model.model}`,
      effort,
      agent: { name, instructions, standsAlone: true, tools: this.toolsOf(agent).map(nameOf), workspaceAccess },
      permissionMode: all.findLast(({ permissionMode }) => permissionMode)?.permissionMode ?? "default",
      permissions: all.flatMap(({ permissions = [] }) => permissions),
      spendCap: all.findLast(({ spendCap }) => spendCap)?.spendCap ?? null,
    };
  }

  private toolsOf({ tools = [], name }: AgentSpec): (Tool | string)[] {
    return tools.map((wanted) => {
      const found = typeof wanted === "string" ? this.tools.find((offered) => nameOf(offered) === wanted) : wanted;
      if (found) return found;
      throw new TillerError(
        "invalidParams",
        `The agent "${name}" needs the tool ${nameOf(wanted)}, which is not among the runtime's tools.`,
      );
    });
  }

  private async registerTools({ clientTools }: Tenant, agent: AgentSpec, watch: TurnWatch): Promise<TurnWatch> {
    await clientTools.register(watch.sessionId, {
      tools: this.toolsOf(agent).filter((one) => typeof one !== "string"),
    });
    return watch;
  }
}

export function nameOf(tool: Tool | string): string {
  return typeof tool === "string" ? tool : tool.name;
}
