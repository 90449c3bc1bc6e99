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

/** Called before each request. A note is logged and sent only when its text is new for its key. */
export type ContextSource = (step: Step) => ContextNote[] | Promise<ContextNote[]>;

export interface RunningCall {
  step: Step;
  call: ToolCall;
  access: Access | undefined;
  context: ToolContext;
}

/**
 * A command either expands to a prompt, or is run by Tiller. `run` returns Markdown for the user, or undefined to be
 * run again in the next step.
 */
export type SlashCommand = SlashCommandInfo &
  ({ expand(args: string): string } | { run(step: Step, args: string): Promise<CommandOutcome | undefined> });

export type CommandOutcome = string | Omit<Draft<"command.finished">, "type" | "name">;

export interface Reminder {
  /** What the model reads. */
  text: string;
  /** What the user reads. */
  notice: string;
}

export interface ToolsetPart {
  tools?: Tool[];
  context?: ContextSource;
}

/** How a feature adds to the agent. The loop calls these hooks, and knows nothing of the features behind them. */
export interface AgentHooks {
  /** Runs first in each step. Returns true if it has used up the step, in which case it must have logged something. */
  prepare?(step: Step): Promise<boolean>;
  /**
   * Called once in each turn, and after a compaction. Its context source lives that long, so it can remember what it
   * has read.
   */
  toolset?(step: Step): ToolsetPart | Promise<ToolsetPart>;
  commands?(environment: Environment, roots: string[], sessionId?: string): SlashCommand[] | Promise<SlashCommand[]>;
  /** Wraps each call that was allowed. */
  aroundCall?(running: RunningCall, run: () => Promise<ToolResult>): Promise<ToolResult>;
  /** Runs when a reply would end the turn. If it returns a reminder, the model is told that and asked again. */
  beforeAnswer?(step: Step): Promise<Reminder | undefined>;
  /** Runs when the model has given its final answer, and the turn is about to end. */
  afterAnswer?(step: Step): Promise<void>;
  /** Finishes deferred work before the turn ends, or before this process releases the session. It must not throw. */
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
  /**
   * Rarely used tools that stay out of the prompt, because nothing up to `checkedAtSeq` has matched their
   * `offeredAfter`.
   */
  deferred: Set<Tool>;
  checkedAtSeq: number;
  contextSources: ContextSource[];
  /** The images that have been loaded so far, in base64, by blob id. */
  images: Map<string, string>;
  /** Whether the logged prompt is known to offer every tool that is not deferred. */
  isInPrompt: boolean;
}

/** All that one step of a turn works with. */
export interface Step {
  services: Services;
  agent: Agent;
  runner: SessionRunner;
  /** The session's state, with the permissions that it inherits from its ancestors. */
  state: SessionState;
  /** The sessions that this one works for, its parent first. */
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

/** If two commands have the same name, that of the earlier hook wins. */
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
