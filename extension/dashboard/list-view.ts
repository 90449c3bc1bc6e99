// A view of the dashboard. It shows its welcome text only once it has loaded and found nothing. While it is loading or
// has failed, it has a row that says so.

import * as vscode from "vscode";
import { messageOf } from "../../shared/protocol/errors";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import type { Server } from "../server/server";
import { noteItem, WARNING } from "../tree-items";
import { setContext } from "../workspace";

/** A row is also the argument of its buttons' commands, so it may carry the ids that they need. */
export type Row = vscode.TreeItem & { children?: Row[] };

const THROTTLE_MS = 200;

/** It loads only while it is in sight, and again whenever it comes into sight. */
export class ListView extends DisposableStore {
  readonly loadSoon = this.throttled(THROTTLE_MS, () => void this.load());
  readonly view: vscode.TreeView<Row>;
  private readonly changed = this.emitter();
  private rows = [loadingRow()];

  constructor(
    private readonly name: string,
    private readonly server: Server,
    private readonly read: () => Promise<Row[]>,
  ) {
    super();
    this.view = vscode.window.createTreeView<Row>(`tiller.${name}`, {
      treeDataProvider: {
        onDidChangeTreeData: this.changed.event,
        getChildren: (row) => (row ? row.children : this.rows),
        getTreeItem: (row) => row,
      },
    });
    this.own(
      this.view,
      this.view.onDidChangeVisibility(() => void this.load()),
      server.onDidChangeStatus(this.loadSoon),
      server.onDidSwitch(() => this.show([loadingRow()])),
    );
    this.loadSoon();
  }

  async load(): Promise<void> {
    if (!this.view.visible) return;
    const isLatest = this.beginLoad();
    this.server.connectUnlessDown();
    const { status } = this.server;
    if (status.kind === "down") return this.show(failureRows(status.reason, t("Show Log"), "tiller.showLog"));
    if (status.kind === "connecting") return this.show([loadingRow(status.note)]);
    const rows = await this.read().catch((error: unknown) =>
      failureRows(messageOf(error), t("Open Settings File"), "tiller.openSettings"),
    );
    if (isLatest()) this.show(rows);
  }

  /** Redrawing closes a tooltip and can swallow a click, so rows that have not changed are left alone. */
  private show(rows: Row[]): void {
    if (JSON.stringify(rows) === JSON.stringify(this.rows)) return;
    this.rows = rows;
    setContext({ [`${this.name}IsEmpty`]: !rows.length });
    this.changed.fire();
  }
}

export function loadingRow(label = t("Loading…")): Row {
  return noteItem(label, { icon: "loading~spin" });
}

function failureRows(reason: string, label: string, command: string): Row[] {
  return [noteItem(reason, WARNING), noteItem(label, { icon: "arrow-right" }, command)];
}

/** A heading with its rows, or nothing if there are none. The editor remembers its expansion by `id`. */
export function groupRows(id: string, label: string, children: Row[], isOpen = true): Row[] {
  const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
  return children.length ? [{ id, label, children, collapsibleState: isOpen ? Expanded : Collapsed }] : [];
}
