import type { SessionState, Turn } from "../../../shared/protocol/session";
import type { Environment } from "../../platform/environment/environment";
import type { Services } from "../services";
import type { Job } from "../sessions/job";
import type { Tool } from "../tools/tool";
import type { Conversation } from "./conversation";

export interface ContextNote {
  key: string;
  text: string;
}

/** Asked before each request. A note is logged and sent only when its text is new for its key. */
export type ContextSource = (step: Step) => ContextNote[] | Promise<ContextNote[]>;

/** What makes one kind of session differ from another. */
export interface Agent {
  system: string;
  tools: Tool[];
  /** Called for each turn, so that a source can remember what it has looked at. */
  contextSources(): ContextSource[];
}

/** All that one step of a turn works with. */
export interface Step {
  services: Services;
  agent: Agent;
  job: Job;
  state: SessionState;
  turn: Turn;
  conversation: Conversation;
  environment: Environment;
  signal: AbortSignal;
}
