// What passes between the chat's host and its webview.

import type { SessionUpdate } from "../../shared/client/follow";
import type { Buddy } from "../../shared/features/buddy/settings";
import type { RestoreScope } from "../../shared/features/checkpoints/protocol";
import type { Method, Params, Result } from "../../shared/protocol/methods";
import type { Proposal } from "../../shared/protocol/proposal";
import type { Message } from "../../shared/protocol/turn";
import type { Totals } from "../../shared/state/wording";
import type { ServerStatus } from "../server/server";

export interface Selection {
  path: string;
  startLine: number;
  endLine: number;
}

export type Options = Pick<Params<"session/create">, "model" | "effort" | "permissionMode" | "bringUncommitted">;

/** What the chat shows besides the session. */
export interface Surroundings {
  server: ServerStatus;
  models?: Result<"model/list">;
  defaults?: Result<"session/defaults">["options"];
  /** What is wrong with the settings files. */
  warnings: string[];
  /** The warning is instead why they could not be asked for, such as a machine that is away. */
  isOutOfReach?: boolean;
  needsTrust: boolean;
  buddy?: Buddy | null;
  /** Null with no folder open. */
  autoWorktree: boolean | null;
  bringUncommitted?: boolean;
  selection: Selection | null;
  changes: (Totals & { files: number; isSince: boolean }) | null;
}

export const CHAT_COMMANDS = [
  "reviewChanges",
  "applyAll",
  "discardAll",
  "takeBack",
  "sendComments",
  "openTerminal",
  "showLog",
  "recoverStore",
  "openSettings",
  "newChat",
  "trustFolder",
  "showAgents",
  "messageAgent",
  "leaveAgent",
  "openRouter",
  "askWatchdog",
  "getStarted",
] as const;

export interface Button {
  label: string;
  command: string;
  argument: object;
}

/** A page of the reader. `text` is shown as it is. */
export interface Reading {
  title: string;
  sections: { heading?: string; aside?: string; text?: string; markdown?: string; buttons?: Button[] }[];
}

/** What the webview may ask of its host. */
export interface ChatActions {
  /** The page has loaded, and has nothing. */
  ready(): Promise<void>;
  typed(): Promise<void>;
  /** A button of the reader's page. Nothing happens if the page no longer has it. */
  press(label: string): Promise<void>;
  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>>;
  /** False if the user backed out, and the message was not sent. `options` are for a new session. */
  send(message: {
    text: string;
    mentions: string[];
    images?: string[];
    withSelection: boolean;
    options: Options;
  }): Promise<boolean>;
  connectProvider(choice: Params<"provider/test">): Promise<string>;
  askForModel(): Promise<string | undefined>;
  listCommands(): Promise<Result<"command/list">["items"]>;
  searchFiles(query: string): Promise<string[]>;
  existingFiles(paths: string[]): Promise<string[]>;
  openFile(path: string, line?: number): Promise<void>;
  openSession(sessionId: string): Promise<void>;
  reviewSession(sessionId: string): Promise<void>;
  copy(text: string): Promise<void>;
  setAutoWorktree(isOn: boolean): Promise<void>;
  reconnect(): Promise<void>;
  /** Asks, and goes back to before the event `seq`. Returns what the user chose. */
  rewind(seq: number, question: string, scope?: RestoreScope): Promise<RestoreScope | undefined>;
  resend(seq: number, message: Message, text: string): Promise<boolean>;
  previewProposal(proposal: Proposal): Promise<void>;
  fork(seq: number): Promise<void>;
  run(command: (typeof CHAT_COMMANDS)[number]): Promise<void>;
}

export type Intent = "type" | "setUp";

export type News =
  | { type: "session"; update: SessionUpdate | null }
  | { type: "surroundings"; changes: Partial<Surroundings> }
  | { type: "reading"; reading: Reading }
  | { type: "intent"; intent: Intent };
