// Each project has one parent session that gets no messages, and each dream is a task of it. That session's log serves
// as both the lock and the history of dreams.

import type { dreamMethods } from "../../../../shared/features/dream/protocol";
import { isKind, TillerError } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { createSession, type CreateWorktree } from "../../../core/sessions/create";
import { projectAt } from "../../../core/sessions/renamed-folders";
import { requireFolder } from "../../../platform/environment/paths";
import { shortHash } from "../../../platform/hash";
import { startDefinedTask } from "../../agents/delegation";
import type { Memories } from "../memory";
import { dreamInputOf } from "./input";
import instructions from "./prompt.md";

const DEFAULTS = { autoDreamEnabled: false, dreamMinHours: 24, dreamMinSessions: 5, dreamMaxTokens: 200_000 };
const DREAMER = {
  name: "dream",
  description: "",
  instructions,
  tools: ["ProposeMemory"],
  disallowedTools: ["SendMessage", "ReadOutput"],
  maxIterations: 12,
  timeoutSeconds: 900,
};
const HOUR_MS = 3_600_000;
const MAX_SESSIONS = 1000;

export class Dreams {
  readonly handlers: Pick<Handlers, keyof typeof dreamMethods> = {
    "dream/state": async ({ cwd }) => (await this.readStatus(cwd)).state,
    "dream/start": (params) => this.start(params),
  };

  constructor(
    private readonly services: Services,
    private readonly createWorktree: CreateWorktree,
    private readonly memories: Memories,
  ) {}

  async start({ cwd, sessionId, extraContext, auto }: Params<"dream/start">): Promise<Result<"dream/start">> {
    const { services, createWorktree } = this;
    const model = sessionId === undefined ? undefined : ((await services.log.state(sessionId)).model ?? undefined);
    const { project, parentId, parentSeq, sessions, limits, state } = await this.readStatus(cwd, sessionId);
    if (state.isRunning || (auto && state.blockedBy))
      return { task: null, blockedBy: state.isRunning ? "running" : state.blockedBy };

    const agent = { name: "dreams", instructions: "", standsAlone: true };
    await createSession(
      services,
      createWorktree,
      { cwd: project, sessionId: parentId, title: "Dreams", agent, spendCap: {} },
      "dream",
    ).catch((error: unknown) => {
      if (!isKind(error, "alreadyExists")) throw error;
    });
    const material = await dreamInputOf(services, project, sessions, (text) => this.memories.ranked(project, text));
    const prompt = [material, extraContext && `The user adds: ${extraContext}`].filter(Boolean).join("\n\n");
    // Another process may have started a dream in the meantime, or even finished one.
    const check = ({ tasks, seq }: SessionState): void => {
      if (tasks.length || (auto && seq !== parentSeq)) throw new TillerError("turnRunning", "A dream is under way.");
    };
    const request = { sessionId: parentId, prompt, description: "Dream", model, quiet: true };
    return startDefinedTask(services, createWorktree, request, {
      definition: DREAMER,
      spendCap: { tokens: limits.dreamMaxTokens },
      check,
    }).then(
      (task) => ({ task, blockedBy: null }),
      (error: unknown) =>
        isKind(error, "turnRunning") ? { task: null, blockedBy: "running" } : Promise.reject(error as Error),
    );
  }

  private async readStatus(
    cwd: string,
    currentId?: string,
  ): Promise<{
    project: string;
    parentId: string;
    parentSeq: number;
    sessions: SessionState[];
    limits: typeof DEFAULTS;
    state: Result<"dream/state">;
  }> {
    const { store, log, settings, environment } = this.services;
    const folder = await requireFolder(environment, cwd);
    const project = (await projectAt(this.services, folder)) ?? folder;
    const [parent] = await store.sessions({ project, kinds: ["dream"] });
    const parentId = parent?.state.sessionId ?? `dreams-${shortHash(project, 24)}`;
    for (const { taskId } of parent?.state.tasks ?? []) await log.recover(taskId);
    const { tasks = [], seq: parentSeq = 1 } = parent ? await log.state(parentId) : {};

    const dreams = (await store.sessions({ rootId: parentId, kinds: ["subagent"] })).map(({ state }) => state);
    const latest = (all: SessionState[]): number => all.reduce((most, { createdAt }) => Math.max(most, createdAt), 0);
    // A failed dream still delays the next one, but its sessions count as unread.
    const triedAt = latest(dreams);
    const readUpTo = latest(dreams.filter(({ lastTurnStatus }) => lastTurnStatus === "completed"));
    const chats = (await store.sessions({ project, kinds: ["chat"] }, MAX_SESSIONS)).map(({ state }) => state);
    const sessions = chats
      .filter(({ activeAt, usage }) => activeAt > readUpTo && usage.outputTokens)
      .sort((a, b) => b.activeAt - a.activeAt);
    const sessionsSince = sessions.filter(({ sessionId }) => sessionId !== currentId).length;

    const limits = { ...DEFAULTS, ...(await settings.user()).settings.memory };
    const blockers = [
      !limits.autoDreamEnabled && "disabled",
      tasks.length > 0 && "running",
      Date.now() - triedAt < limits.dreamMinHours * HOUR_MS && "tooSoon",
      sessionsSince < limits.dreamMinSessions && "tooFewSessions",
    ] as const;
    const blockedBy = blockers.find((blocker) => blocker !== false) ?? null;
    const state = {
      enabled: limits.autoDreamEnabled,
      isRunning: tasks.length > 0,
      lastDreamAt: triedAt || null,
      sessionsSince,
      blockedBy,
    };
    return { project, parentId, parentSeq, sessions, limits, state };
  }
}
