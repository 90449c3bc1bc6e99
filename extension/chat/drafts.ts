import * as vscode from "vscode";
import { DisposableStore } from "../disposable-store";
import { reportError } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import type { FollowedSession } from "../sessions/followed-session";
import { projectFolder } from "../workspace";
import { DraftFiles } from "./draft-files";

const SEARCHED_TABS = 20;

/** Keeps what the user has not sent yet. Its scope is its session's id, or the place of a chat that has no session yet. */
export class Drafts extends DisposableStore {
  readonly files: DraftFiles;
  private readonly scopes = new WeakMap<FollowedSession, string>();

  constructor(
    storage: vscode.Uri,
    server: Server,
    private readonly current: CurrentSession,
  ) {
    super();
    this.files = new DraftFiles(vscode.Uri.joinPath(storage, "drafts").fsPath);
    this.own(
      server.onDidConnect((client) => {
        client.on("session/deleted", ({ sessionId }) => void this.files.remove(sessionId).catch(reportError));
      }),
    );
  }

  /** A restored tab gets the scope that it had `before`. A new tab gets what a closed one has left, if there is any. */
  scopeOfNewChat(chat: FollowedSession, before?: string): string {
    if (chat === this.current.sidebar) return scopeAt("sidebar");
    const restored = before && !this.isTaken(before) ? before : undefined;
    const scope = this.scopes.get(chat) ?? restored ?? this.freeScope(true) ?? this.freeScope(false) ?? scopeAt("tab");
    this.scopes.set(chat, scope);
    return scope;
  }

  async moveNewChat(from: FollowedSession, to: FollowedSession): Promise<void> {
    const scope = this.freeScope(false);
    if (!scope) return;
    this.scopes.set(to, scope);
    await this.files.move(this.scopeOfNewChat(from), scope);
  }

  private freeScope(hasDraft: boolean): string | undefined {
    const all = Array.from({ length: this.current.followed.size + SEARCHED_TABS }, (_, tab) => scopeAt(`tab ${tab}`));
    return all.find((scope) => !this.isTaken(scope) && this.files.has(scope) === hasDraft);
  }

  private isTaken(scope: string): boolean {
    return [...this.current.followed].some((chat) => this.scopes.get(chat) === scope);
  }
}

function scopeAt(place: string): string {
  return JSON.stringify([projectFolder(), place]);
}
