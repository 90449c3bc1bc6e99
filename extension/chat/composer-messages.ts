// The requests with which the webview writes, keeps and sends a message.

import type { Params, Result } from "../../shared/protocol/methods";
import type { Message } from "../../shared/protocol/turn";
import type { Attachment } from "../../shared/protocol/turn-methods";

export type Options = Pick<Params<"session/create">, "model" | "effort" | "permissionMode" | "bringUncommitted">;

export interface FoundSymbol {
  name: string;
  path: string;
  /** The name of its kind's icon. */
  icon: string;
}

export interface ComposerActions {
  /** Returns false if the user cancelled, so that nothing was sent. `options` apply only to a new session. */
  send(message: {
    text: string;
    attachments?: Attachment[];
    withSelection?: boolean;
    options?: Options;
  }): Promise<boolean>;
  /** Where this chat keeps its drafts while it has no session. `before` is the answer that it got before a reload. */
  scopeOfNewChat(before?: string): Promise<string>;
  loadDrafts(scope: string): Promise<Record<string, unknown>>;
  /** With no value, the field is removed. */
  saveDraft(scope: string, field: string, value?: unknown): Promise<void>;
  /** What would attach the same things as this message did. */
  attachAgain(message: Message): Promise<Attachment[]>;
  pickAttachments(): Promise<Attachment[]>;
  /** Takes the URIs of what was dragged from the explorer or from a tab. */
  attachDropped(uris: string[]): Promise<Attachment[]>;
  /** Asks for a model, unless `typed` names exactly one. The user may choose to set up a provider instead. */
  pickModel(current: string, typed: string): Promise<{ model: string } | "setUp" | undefined>;
  /** The server's commands. Null in a conversation that takes none. */
  listCommands(): Promise<Result<"command/list">["items"] | null>;
  searchFiles(query: string): Promise<Result<"file/search">>;
  searchSymbols(query: string): Promise<FoundSymbol[]>;
  /** Puts code at the cursor of the editor that the user was in last, or into a new file if none is open. */
  insertCode(code: string): Promise<void>;
}
