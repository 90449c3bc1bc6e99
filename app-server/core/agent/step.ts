import type { SlashCommandInfo } from "../../../shared/protocol/command";
import type { Draft } from "../../../shared/protocol/events";
import type { ToolCall } from "../../../shared/protocol/model";
import type { SessionState, Turn } from "../../../shared/protocol/session";
import type { Environment } from "../../platform/environment/environment";
import type { Access } from "../approvals/access";
import type { Services } from "../services";
import type { SessionRunner } from "../sessions/runner";
import type { Tool, ToolContext, ToolResult } from "../tools/tool";
import type { Conversation } from "./conversation";

export interface ContextNote {
  key: string;
  text: string;
}

/** Asked before each request. A note is logged and sent only when its text is new for its key. */
export type ContextSource = (step: Step) => ContextNote[] | Promise<ContextNote[]>;

export interface RunningCall {
  step: Step;
  call: ToolCall;
  access: Access | undefined;
  context: ToolContext;
}

/** Either stands for a prompt, or is carried out by Tiller and returns Markdown for the user, or nothing to be run again. */
export type SlashCommand = SlashCommandInfo &
  ({ expand(args: string): string } | { run(step: Step, args: string): Promise<CommandOutcome | undefined> });

export type CommandOutcome = string | Omit<Draft<"command.finished">, "type" | "name">;

export interface ToolsetPart {
  tools?: Tool[];
  context?: ContextSource;
}

/** How anything adds to the agent. The loop knows these hooks, and none of their users. */
export interface AgentHooks {
  /** Before anything else in a step. True if it has taken the step for itself, and logged something. */
  prepare?(step: Step): Promise<boolean>;
  /** Asked in each turn, and after a compaction. A source lives that long, so it can remember what it has looked at. */
  toolset?(step: Step): ToolsetPart | Promise<ToolsetPart>;
  commands?(environment: Environment, roots: string[], sessionId?: string): SlashCommand[] | Promise<SlashCommand[]>;
  /** Wraps each call that was allowed. */
  aroundCall?(running: RunningCall, run: () => Promise<ToolResult>): Promise<ToolResult>;
  /** The model has had the last word, and the turn is about to end. */
  afterAnswer?(step: Step): Promise<void>;
  /** Work that it has put off must be done before the turn ends, or this process lets go of it. It does not throw. */
  flush?(sessionId: string): Promise<void> | undefined;
}

/** What makes one kind of session differ from another. */
export interface Agent {
  system: string;
  hooks: AgentHooks[];
}

/** What is gathered once for a turn. */
export interface Toolset {
  tools: Tool[];
  /** The rare ones that nothing has called for, up to that event. */
  deferred: Set<Tool>;
  checkedAtSeq: number;
  contextSources: ContextSource[];
  /** In base64, by blob id, as far as they have been read. */
  images: Map<string, string>;
  /** Whether the logged prompt is known to offer all the others. */
  isInPrompt: boolean;
}

/** All that one step of a turn works with. */
export interface Step {
  services: Services;
  agent: Agent;
  runner: SessionRunner;
  /** With the rights that it inherits. */
  state: SessionState;
  /** The sessions that it works for, its parent first. */
  ancestors: SessionState[];
  turn: Turn;
  conversation: Conversation;
  environment: Environment;
  signal: AbortSignal;
}

export async function flushHooks({ agent, runner }: Pick<Step, "agent" | "runner">): Promise<void> {
  await Promise.all(agent.hooks.flatMap((hook) => hook.flush?.(runner.sessionId) ?? []));
}

/** Tells the user something, once in a session. */
export async function showNotice({ runner, conversation }: Step, text: string): Promise<void> {
  if (conversation.notices.has(text)) return;
  conversation.notices.add(text);
  await runner.append(() => [{ type: "notice.added", text }]);
}

/** Where two have one name, the earlier ability's holds. */
export async function commandsOf(
  { hooks }: Agent,
  environment: Environment,
  roots: string[],
  sessionId?: string,
): Promise<SlashCommand[]> {
  const all = (
    await Promise.all(hooks.map(async (hook) => (await hook.commands?.(environment, roots, sessionId)) ?? []))
  ).flat();
  return all.filter(
    ({ name }, index) => all.findIndex((other) => other.name.toLowerCase() === name.toLowerCase()) === index,
  );
}
