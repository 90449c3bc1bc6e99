// The editor that shows all of a session's changed files. Its list of files is fixed, so it is opened anew whenever that
// list changes. Opening it takes the keyboard and goes back to the top, so that waits until it does no harm.

import * as vscode from "vscode";
import { isKind } from "../../shared/protocol/errors";
import { KeyedMutex } from "../../shared/util/keyed-mutex";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import { reportError } from "../notify";
import type { Server } from "../server/server";
import type { Changes } from "./changes";
import { isCommentBeingWritten } from "./comment-boxes";
import { allTabs, closeFileDiffs } from "./diff-documents";
import { diffQueryOf, uriOf } from "./diff-uris";
import type { ChangeSet } from "./session-changes";

/** The editor loads every file that it is given, so later files are added as earlier ones are reviewed. */
const MAX_FILES_SHOWN = 50;
/** The title starts with this, which is how the tab is found again. */
const TITLE_PREFIX = "Tiller: ";
/** How long the user must have stopped typing or scrolling. */
const PAUSE_MS = 1000;
const STORED = "allChanges";

interface Entry {
  path: string;
  /** The file does not exist on a side that has no URI. */
  before?: string;
  after?: string;
}

interface Shown {
  sessionId: string;
  title: string;
  entries: Entry[];
  more: number;
}

export class AllChanges extends DisposableStore {
  private readonly changed = this.emitter();
  /** Fires when `isBehind` has changed. */
  readonly onDidChange = this.changed.event;
  /** The list of files is out of date, and cannot be renewed unasked. */
  isBehind = false;

  private isChatFocused = false;
  /** The editor does not say where the keyboard is, so this goes by what the user did last. */
  private wasLastInDiff = false;
  private wasActive = false;
  private lastInputAt = 0;
  /** Files that are off the screen still count as visible, so this goes by whether any has had its first line change. */
  private hasScrolled = false;
  private readonly topLines = new WeakMap<vscode.TextEditor, number>();
  private timer: NodeJS.Timeout | undefined;
  private readonly mutex = new KeyedMutex();

  constructor(
    private readonly server: Server,
    private readonly changes: Changes,
    private readonly state: vscode.Memento,
  ) {
    super();
    const { window, workspace } = vscode;
    this.wasActive = this.isActive;
    this.own(
      { dispose: () => clearTimeout(this.timer) },
      changes.onDidChange(() => this.followSoon()),
      changes.chatFocus.event(({ hasFocus, isTyping }) => {
        this.isChatFocused = hasFocus;
        if (hasFocus) this.wasLastInDiff = false;
        if (isTyping) this.lastInputAt = Date.now();
        else if (hasFocus) this.followSoon();
      }),
      window.tabGroups.onDidChangeTabs(() => this.onTabsChanged()),
      window.tabGroups.onDidChangeTabGroups(() => this.onTabsChanged()),
      window.onDidChangeTextEditorSelection(({ kind }) => {
        const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;
        if (kind !== Keyboard && kind !== Mouse) return;
        this.lastInputAt = Date.now();
        this.wasLastInDiff = this.isActive;
      }),
      window.onDidChangeTextEditorVisibleRanges(({ textEditor, visibleRanges }) => {
        this.lastInputAt = Date.now();
        const top = visibleRanges[0]?.start.line ?? 0;
        if (this.isActive && !textEditor.viewColumn && top !== (this.topLines.get(textEditor) ?? top))
          this.hasScrolled = true;
        this.topLines.set(textEditor, top);
      }),
      workspace.onDidChangeTextDocument(({ document }) => {
        if (document.uri.scheme === "vscode-scm") this.wasLastInDiff = false;
      }),
    );
  }

  /** Whether it is the editor that the user is in. */
  get isActive(): boolean {
    return Boolean(vscode.window.tabGroups.activeTabGroup.activeTab?.label.startsWith(TITLE_PREFIX));
  }

  private get shown(): Shown | undefined {
    return ownTabs().length ? this.state.get(STORED) : undefined;
  }

  show(changes: ChangeSet): Promise<void> {
    return this.inTurn(() => this.open(changes));
  }

  /** Renews the list of files at once, after something that the user did in the editor or in the chat. */
  refresh(): Promise<void> {
    return this.inTurn(() => this.follow(true));
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.mutex.run("editor", work);
  }

  private onTabsChanged(): void {
    if (this.isActive !== this.wasActive) this.wasLastInDiff = this.isActive;
    const hasCome = this.isActive && !this.wasActive;
    this.wasActive = this.isActive;
    if (hasCome) this.refresh().catch(reportError);
    else if (this.isBehind) this.followSoon();
  }

  private followSoon(ms = 100): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.inTurn(() => this.follow(false)).catch(reportError), ms);
  }

  private async follow(isAsked: boolean): Promise<void> {
    await this.closeEnded();
    const { shown } = this;
    const latest = shown && this.changes.latestOf(shown.sessionId);
    if (!latest || latest.problem || isSameList(shown, listOf(latest))) return this.setBehind(false);
    if (holdsTyping()) return this.setBehind(true);
    if (!latest.files.length) return closeTabs(ownTabs());

    // The user may have clicked into a terminal, and their typing must not end up in a file.
    const knowsFocus = this.isChatFocused || (this.wasLastInDiff && !vscode.window.terminals.length);
    if (!this.isActive || !(isAsked || (knowsFocus && !this.hasScrolled))) return this.setBehind(true);
    const waitMs = this.lastInputAt + PAUSE_MS - Date.now();
    if (!isAsked && waitMs > 0) return this.followSoon(waitMs);
    await this.open(latest, this.isChatFocused);
  }

  /** Closes the diffs of sessions that have been archived or deleted, whose files are no longer there to be shown. */
  private async closeEnded(): Promise<void> {
    const ofFiles = allTabs().map(
      ({ input }) => input instanceof vscode.TabInputTextDiff && diffQueryOf(input.original),
    );
    for (const sessionId of new Set([this.shown, ...ofFiles].flatMap((one) => (one ? one.sessionId : [])))) {
      if (this.changes.latestOf(sessionId) || !this.server.isConnected) continue;
      const hasEnded = await this.server.request("session/get", { sessionId }).then(
        ({ state }) => state.archived,
        (error: unknown) => isKind(error, "notFound"),
      );
      if (!hasEnded) continue;
      if (this.shown?.sessionId === sessionId && !holdsTyping()) await closeTabs(ownTabs());
      await closeFileDiffs(sessionId);
    }
  }

  private async open(changes: ChangeSet, returnsToChat = false): Promise<void> {
    const { sessionId, title } = changes.session;
    const list = listOf(changes);
    const more = list.more ? ` · ${t("{0} more to come", list.more)}` : "";
    const shown = { sessionId, title: TITLE_PREFIX + (title || t("New chat")) + more, ...list };
    await this.state.update(STORED, shown);

    await vscode.commands.executeCommand("vscode.changes", shown.title, shown.entries.map(resourceOf));
    if (returnsToChat) await vscode.commands.executeCommand("tiller.chat.focus");
    this.wasLastInDiff = !returnsToChat;
    this.hasScrolled = false;
    this.setBehind(false);

    const { activeTab } = vscode.window.tabGroups.activeTabGroup;
    if (this.isActive) await closeTabs(ownTabs().filter((tab) => tab !== activeTab && !tab.isDirty));
  }

  private setBehind(isBehind: boolean): void {
    if (this.isBehind === isBehind) return;
    this.isBehind = isBehind;
    this.changed.fire();
  }
}

function ownTabs(): vscode.Tab[] {
  return allTabs().filter(({ label }) => label.startsWith(TITLE_PREFIX));
}

/** Whether the editor is on show in any group. */
export function isAllChangesVisible(): boolean {
  return ownTabs().some(({ isActive }) => isActive);
}

async function closeTabs(tabs: vscode.Tab[]): Promise<void> {
  if (tabs.length) await vscode.window.tabGroups.close(tabs, true);
}

/** Closing the editor would ask about its unsaved edits, and would drop a comment that is being written. */
function holdsTyping(): boolean {
  return ownTabs().some(({ isDirty }) => isDirty) || isCommentBeingWritten();
}

function listOf(changes: ChangeSet): Pick<Shown, "entries" | "more"> {
  const entries = changes.files.slice(0, MAX_FILES_SHOWN).map(({ path, before, after }) => ({
    path,
    before: before ? uriOf(changes, path, "before").toString() : undefined,
    after: after ? uriOf(changes, path, "after").toString() : undefined,
  }));
  return { entries, more: changes.files.length - entries.length };
}

function isSameList(one: Pick<Shown, "entries" | "more">, other: Pick<Shown, "entries" | "more">): boolean {
  return one.more === other.more && JSON.stringify(one.entries) === JSON.stringify(other.entries);
}

function resourceOf({ before, after }: Entry): (vscode.Uri | undefined)[] {
  return [after ?? before, before, after].map((uri) => (uri ? vscode.Uri.parse(uri) : undefined));
}
