// The messages between the extension and the chat's webview.

import type { SessionUpdate } from "../../shared/client/follow";
import type { Buddy } from "../../shared/features/buddy/settings";
import type { RestoreScope } from "../../shared/features/checkpoints/protocol";
import type { Need } from "../../shared/features/router/protocol";
import type { Problem } from "../../shared/protocol/errors";
import type { Method, Params, Result } from "../../shared/protocol/methods";
import type { Image } from "../../shared/protocol/model";
import type { Proposal } from "../../shared/protocol/proposal";
import type { Message } from "../../shared/protocol/turn";
import type { Attachment } from "../../shared/protocol/turn-methods";
import { REVIEW_COMMANDS, type ChangesPanel } from "../review/panel";
import type { ServerStatus } from "../server/server";
import type { ComposerActions } from "./composer-messages";

export type { ChangesPanel, ListedFile, MessageForm } from "../review/panel";

export type { Options } from "./composer-messages";

export interface Selection {
  path: string;
  startLine: number;
  endLine: number;
}

/** A command that an editor terminal can show. */
export interface RunningCommand {
  sessionId: string;
  callId: string;
  command: string;
}

/** A rewind whose preview is open. */
export interface RewindRequest {
  checkpointId: string;
  question: string;
  offered: RestoreScope[];
}

/** What the chat shows besides the session. */
export interface ExtensionState {
  server: ServerStatus;
  models?: Result<"model/list">;
  defaults?: Result<"session/defaults">["options"];
  chatMode?: Result<"session/defaults">["chatMode"];
  isTrusted?: boolean;
  /** Problems in the settings files. */
  warnings: string[];
  /** True if the settings could not be loaded, as when a machine is offline. `warnings` then holds the reason. */
  isUnreachable?: boolean;
  needsTrust: boolean;
  buddy?: Buddy | null;
  /** Null if no folder is open. */
  autoWorktree: boolean | null;
  bringUncommitted?: boolean;
  selection: Selection | null;
  changes: ChangesPanel | null;
  /** The window's folder. */
  folder?: string;
  needs: Need[];
  /** The ids of the sessions whose turn has ended out of sight. */
  unseen: string[];
  /** Grows whenever any session has changed. */
  sessionsVersion: number;
  rewind: RewindRequest | null;
}

/** The commands that the webview may run, without their `tiller.` prefix. */
export const CHAT_COMMANDS = [
  ...REVIEW_COMMANDS,
  "openTerminal",
  "showLog",
  "recoverStore",
  "openSettings",
  "trustFolder",
  "showAgents",
  "messageAgent",
  "leaveAgent",
  "openRouter",
  "openBoard",
  "askWatchdog",
  "getStarted",
  "rewind",
  "showRestoreDiff",
  "readBranch",
  "openBranch",
  "labelBranch",
  "archiveSession",
  "deleteSession",
  "openNeed",
  "openSuggestion",
  "dismissNeed",
  "resumeSpending",
  "releaseTrigger",
] as const;

export interface Button {
  label: string;
  command: string;
  argument: object;
}

/** What the reader tab shows. A section's `text` is plain text, and is never parsed as Markdown. */
export interface ReaderPage {
  title: string;
  sections: { heading?: string; aside?: string; text?: string; markdown?: string; buttons?: Button[] }[];
}

/** A provider that has been tested and saved. */
export interface Connected {
  name: string;
  /** `PROVIDER/MODEL`. */
  model: string;
  warnings: string[];
}

/** The requests that the webview can send to the extension. */
export interface ChatActions extends ComposerActions {
  /** Reports that the webview has loaded and needs its initial state. */
  ready(): Promise<void>;
  /** Reports that the user is typing in the composer. */
  typed(): Promise<void>;
  /** Reports that the user is in this chat, so that commands act on its session. */
  focused(): Promise<void>;
  /** Reports whether this chat has the keyboard, and whether a key has just been pressed in it. */
  reportFocus(hasFocus: boolean, isTyping: boolean): Promise<void>;
  /** Presses a button of the reader's page. Nothing happens if the page no longer has that button. */
  press(label: string): Promise<void>;
  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>>;
  /** Sends the answers of one card. */
  answerApprovals(answers: Params<"approval/resolve">[]): Promise<void>;
  /** A failure is returned and not thrown, so that the form learns its kind. */
  connectProvider(choice: Params<"provider/test">): Promise<Connected | Problem>;
  signIn(params: Params<"provider/beginSignIn">): Promise<void>;
  existingFiles(paths: string[]): Promise<string[]>;
  openFile(path: string, line?: number): Promise<void>;
  openImage(image: Image, label: string): Promise<void>;
  openCommand(command: RunningCommand): Promise<void>;
  /** Opens a session in this chat, or a new chat if no id is given. */
  openSession(sessionId?: string): Promise<void>;
  reviewSession(sessionId: string): Promise<void>;
  /** Shows a dialog, and returns whether the user pressed `button`. */
  confirm(question: string, detail: string, button: string): Promise<boolean>;
  copy(text: string): Promise<void>;
  setAutoWorktree(isOn: boolean): Promise<void>;
  reconnect(): Promise<void>;
  /** Asks for confirmation, and rewinds to before the event `seq`. Returns the scope that the user chose. */
  rewind(seq: number, question: string, scope?: RestoreScope): Promise<RestoreScope | undefined>;
  /** Closes the preview of a rewind, with the scope that was restored, if any. */
  closeRewind(restored?: RestoreScope): Promise<void>;
  resend(seq: number, message: Message, text: string): Promise<boolean>;
  previewProposal(proposal: Proposal): Promise<void>;
  fork(seq: number): Promise<void>;
  run(command: (typeof CHAT_COMMANDS)[number], argument?: object): Promise<void>;
}

/** What the chat does once it is open: focus the composer, attach files, or show the form for a model, the history or Needs You. */
export type Intent = "type" | "setUp" | "history" | "needs" | { attach: Attachment[] };

export type ExtensionMessage =
  | { type: "session"; update: SessionUpdate | null }
  | { type: "extensionState"; changes: Partial<ExtensionState> }
  | { type: "readerPage"; readerPage: ReaderPage }
  | { type: "board"; board: Result<"board/list"> }
  /** The board is to offer these tasks for landing. */
  | { type: "land"; sessionIds: string[] }
  | { type: "intent"; intent: Intent };
