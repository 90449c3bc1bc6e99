import { randomUUID } from "node:crypto";
import { SessionAgent, type AgentDefinition } from "../../../../shared/protocol/agent";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Draft } from "../../../../shared/protocol/events";
import type { Params } from "../../../../shared/protocol/methods";
import type { SpendCap } from "../../../../shared/protocol/model";
import type { SessionState } from "../../../../shared/protocol/session";
import { SessionOptions, SessionOrigin } from "../../../../shared/protocol/session-options";
import { narrowestAccess, narrowestMode } from "../../../../shared/state/rights";
import { foldersOf, NO_USAGE, ownerOf, rootOf, DEFAULT_LIST_OPTIONS } from "../../../../shared/state/session";
import { isActive, statusOf } from "../../../../shared/state/status";
import { startOf } from "../../../../shared/state/wording";
import { mayUse } from "../../../core/agent/toolset";
import { pathInProject } from "../../../core/approvals/special-paths";
import type { Services } from "../../../core/services";
import type { CreateWorktree } from "../../../core/sessions/create";
import { requireNotCoordinator } from "../../../core/sessions/guards";
import { ancestorsOf, withInherited } from "../../../core/sessions/lineage";
import { postMessage } from "../../../core/sessions/post";
import { copyShellValues, inheritedShell } from "../../../core/sessions/shell";
import { stopTurn } from "../../../core/sessions/turn-transitions";
import { requireFolder, within } from "../../../platform/environment/paths";
import { didYouMean, toolWarnings } from "../../../platform/settings/spelling";
import { DEFAULT_AGENT } from "./built-in";
import { allowedAgentsOf, findNamed, loadDefinitions } from "./definitions";
import taskPrompt from "./task-prompt.md";
import { MAX_DEPTH, nameOf, tasksUnder } from "./tasks";

const MAX_RUNNING = 64;
/**
 * An agent that is given one of the tools named by the keys also gets these, since it is of little use without them.
 */
const RELATED_TOOLS: Record<string, string[]> = { bash: ["BashOutput", "BashInput", "KillShell"], agent: ["TaskStop"] };

type Request = Params<"task/start">;

export interface TaskOptions {
  /**
   * The tool call that starts the task. Its result, or the fact that it waits, is logged together with the new session.
   */
  call?: { callId: string; isBackground: boolean | undefined };
  definition?: AgentDefinition;
  spendCap?: SpendCap;
  /** The start of the task's name, to which a number may be added. The default is the agent's name. */
  nameStem?: string;
  /** More events for the parent's log, which are committed together with `task.started`. */
  alsoLog?: (taskId: string) => Draft[];
  /** Receives the parent's state under the write lock, and may throw to prevent the start. */
  check?: (parent: SessionState) => void;
}

export function startTask(
  services: Services,
  createWorktree: CreateWorktree,
  request: Request,
  { call, definition: given, spendCap, nameStem, alsoLog, check }: TaskOptions = {},
): Promise<{ taskId: string; warnings: string[] }> {
  const { log, hosts, store, settings, models } = services;
  // Tasks start one at a time, so that the name and the limits checked here still hold after the worktree has been
  // made.
  return services.locks.run(`tasks of ${request.sessionId}`, async () => {
    const own = await log.recover(request.sessionId);
    requireNotCoordinator(own, "start agents");
    const ancestors = await ancestorsOf(log, own);
    const parent = withInherited(own, ancestors);
    const definition = given ?? (await definitionFor(services, [parent, ...ancestors], request.agent));
    const name = chooseName(parent, await tasksUnder(store, rootOf(parent)), request.name, nameStem ?? definition.name);
    const model = request.model ?? definition.model;
    if (model) models.find((await settings.user()).settings, model);

    const taskId = randomUUID();
    // An evaluation run gets no worktree. Making one runs git outside the sandbox, on a repository that the agent under
    // test can change.
    const isIsolated = !parent.trial && Boolean(request.isolation ?? definition.isolation);
    const { notices = [], ...place } = await workFolderFor(services, isIsolated && createWorktree, parent, request.cwd);
    const description = startOf(request.description || request.prompt);
    const created: Draft<"session.created"> = {
      type: "session.created",
      ...SessionOrigin.parse(parent),
      ...place,
      kind: "subagent",
      forkedFrom: null,
      ...SessionOptions.parse(parent),
      ...DEFAULT_LIST_OPTIONS,
      title: description,
      spendCap: spendCap ?? null,
      permissions: [],
      model: model ?? parent.model,
      effort: definition.effort ?? parent.effort,
      permissionMode: narrowestMode(parent.permissionMode, definition.permissionMode),
      agent: agentFor(definition, name, parent),
      lineage: {
        parentId: parent.sessionId,
        rootId: rootOf(parent),
        ownerId: isIsolated ? taskId : ownerOf(parent),
        depth: ancestors.length + 1,
        name,
        modeLimit: definition.permissionMode,
      },
    };
    const clientTools = services.clientTools.of(rootOf(parent))?.tools?.map((tool) => tool.name);
    const warnings = [
      ...warningsOfWithheldRights(definition, [parent, ...ancestors]),
      ...toolWarnings("tools", definition.tools ?? [], clientTools).map(
        (warning) => `The agent ${definition.name}: ${warning}`,
      ),
    ];
    const isAwaited = call && !(call.isBackground ?? definition.background);
    const task = { taskId, name, description, usageBefore: NO_USAGE, isQuiet: request.quiet };
    const output = [
      `The agent ${name} has started in the background. You will be notified when it ends.`,
      ...warnings,
    ].join("\n");
    const from = { id: parent.sessionId, name: nameOf(parent) };
    const shell = inheritedShell(parent, request.cwd !== undefined);
    await copyShellValues(services.environment, parent.sessionId, taskId, shell);

    await log.append(parent.sessionId, async (now, _, batch) => {
      check?.(now);
      // The call may have been cancelled while the worktree was being made.
      const isWanted =
        !call || (now.turn?.calls.some((open) => open.call.callId === call.callId) && !now.turn.cancelRequested);
      await batch.append(parent.sessionId, () => [
        ...warnings.map((text): Draft => ({ type: "notice.added", text })),
        { type: "task.started", task, callId: isAwaited ? call.callId : undefined },
        ...(alsoLog?.(taskId) ?? []),
        ...(call && isWanted && !isAwaited
          ? [{ type: "tool.finished", callId: call.callId, status: "ok", output } as const]
          : []),
      ]);
      await batch.create(taskId, created, [
        ...notices,
        ...shell,
        postMessage(hosts, { source: "agent", from, text: request.prompt }),
      ]);
      if (!isWanted) await batch.append(taskId, (state) => stopTurn(state));
      return [];
    });
    return { taskId, warnings };
  });
}

async function definitionFor(
  services: Services,
  chain: SessionState[],
  wanted = DEFAULT_AGENT,
): Promise<AgentDefinition> {
  const [parent] = chain as [SessionState];
  const { items, problems } = await loadDefinitions(services, services.environment, foldersOf(parent), rootOf(parent));
  const allowed = allowedAgentsOf(items, chain);
  const found = findNamed(allowed, wanted || DEFAULT_AGENT);
  if (found) return found;
  const refusal = findNamed(items, wanted)
    ? `The agent "${wanted}" is not among the allowedAgents.`
    : `There is no agent "${wanted}".${didYouMean(
        wanted,
        allowed.map(({ name }) => name),
      )}`;
  throw new TillerError(
    "notFound",
    [refusal, `The agents are: ${allowed.map(({ name }) => name).join(", ") || "none"}.`, ...problems].join(" "),
  );
}

function chooseName(parent: SessionState, all: SessionState[], given: string | undefined, stem: string): string {
  if ((parent.lineage?.depth ?? 0) >= MAX_DEPTH)
    throw new TillerError("limit", `Agents nest at most ${MAX_DEPTH} deep. Do this yourself.`);
  if (all.filter((task) => isActive(statusOf(task))).length >= MAX_RUNNING)
    throw new TillerError(
      "limit",
      `${MAX_RUNNING} agents are running for this session, which is the limit. Wait for one to end.`,
    );
  const siblings = all.filter(({ lineage }) => lineage?.parentId === parent.sessionId);
  const taken = new Set(["parent", "user", nameOf(parent), ...siblings.map(nameOf)].map((name) => name.toLowerCase()));
  if (given && taken.has(given.toLowerCase()))
    throw new TillerError("alreadyExists", `The name ${given} is taken. Send that agent a message, or choose another.`);
  for (let number = 1; ; number++) {
    const name = given ?? (number > 1 ? `${stem}-${number}` : stem);
    if (!taken.has(name.toLowerCase())) return name;
  }
}

async function workFolderFor(
  { environment }: Services,
  createWorktree: CreateWorktree | false,
  parent: SessionState,
  folder = ".",
): Promise<Pick<SessionState, "workDir" | "worktree"> & { notices?: Draft[] }> {
  const workDir = await requireFolder(
    environment,
    (await environment.resolve({ from: parent.workDir, path: folder })).path,
  );
  const top = parent.worktree?.path ?? parent.cwd;
  if ([top, ...(createWorktree ? [] : parent.roots)].every((root) => within(root, workDir) === undefined))
    throw new TillerError(
      "folderMissing",
      `${workDir} is outside the session's folders, and an agent works within them.`,
    );
  if (!createWorktree) return { workDir, worktree: parent.worktree };
  return createWorktree({ cwd: pathInProject(workDir, parent), bringUncommitted: true, like: parent });
}

function agentFor(definition: AgentDefinition, name: string, parent: SessionState): SessionAgent {
  const { tools, instructions } = definition;
  return {
    ...SessionAgent.strip().parse(definition),
    instructions: [instructions, taskPrompt.trim().replace("$NAME", () => name)].filter(Boolean).join("\n\n"),
    standsAlone: parent.agent?.standsAlone,
    tools: tools && [
      ...tools,
      ...tools.flatMap((tool) => RELATED_TOOLS[tool.toLowerCase()] ?? []),
      "ReadOutput",
      "ReadHistory",
      "SendMessage",
    ],
    disallowedTools: [...(definition.disallowedTools ?? []), "AskUserQuestion", "ExitPlanMode"],
  };
}

/** Warns of each right that a definition asks for and that its parent or another ancestor lacks. */
function warningsOfWithheldRights(
  { name, permissionMode, workspaceAccess, tools = [] }: AgentDefinition,
  chain: SessionState[],
): string[] {
  const [{ permissionMode: mode, agent }] = chain as [SessionState];
  const isWider = <T>(asked: T | undefined, narrowest: T | undefined): boolean =>
    asked !== undefined && asked !== narrowest;
  const withheld = tools.filter((tool) => !tool.includes("*") && !chain.every((one) => mayUse(one.agent, tool)));
  const asked = [
    isWider(permissionMode, narrowestMode(mode, permissionMode)) && `the mode ${permissionMode}`,
    isWider(workspaceAccess, narrowestAccess(agent?.workspaceAccess, workspaceAccess)) &&
      `workspaceAccess ${workspaceAccess}`,
    withheld.length > 0 && withheld.join(", "),
  ];
  return asked.flatMap((what) =>
    what ? `The agent ${name} asks for ${what}, which its parent lacks. It runs with its parent's rights.` : [],
  );
}
