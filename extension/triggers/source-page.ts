import * as vscode from "vscode";
import { sourceKinds } from "../../shared/features/triggers/kinds";
import type { SourceStatus } from "../../shared/features/triggers/protocol";
import { isKind } from "../../shared/protocol/errors";
import { DisposableStore } from "../disposable-store";
import { t, translateMessage } from "../l10n";
import { inform } from "../notify";
import type { WebviewRequest } from "../page/messages";
import { handleRequest, loadPage } from "../page/page";
import type { Server } from "../server/server";
import { requireFolder } from "../workspace";
import type { SourceActions, SourceDraft } from "../studio/messages";

/** The editor tabs in which sources are added and edited. Each source has its own, and a new one has the empty name. */
export class SourcePages extends DisposableStore {
  private readonly panels = new Map<string, vscode.WebviewPanel>();

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    super();
    this.own({
      dispose: () => {
        for (const panel of this.panels.values()) panel.dispose();
      },
    });
  }

  open(name = ""): void {
    if (!name) requireFolder();
    const open = this.panels.get(name);
    if (open) return open.reveal();
    const title = name ? t("Source: {0}", name) : t("Add Trigger Source");
    const panel = vscode.window.createWebviewPanel("tiller.triggerSource", title, vscode.ViewColumn.Active, {
      retainContextWhenHidden: true,
    });
    this.panels.set(name, panel);
    loadPage(panel.webview, this.context.extensionUri, "source");
    const actions = this.actionsFor(name);
    panel.webview.onDidReceiveMessage(async (call: WebviewRequest<SourceActions>) => {
      const response = await handleRequest(call, actions);
      if (this.panels.get(name) === panel) await panel.webview.postMessage(response);
    });
    panel.onDidDispose(() => this.panels.delete(name));
  }

  /** Closes a source's form, and forgets what was typed into it. */
  async discard(name: string): Promise<void> {
    this.panels.get(name)?.dispose();
    await this.context.workspaceState.update(draftKeyOf(name), undefined);
  }

  private actionsFor(name: string): SourceActions {
    const { workspaceState } = this.context;
    const sources = async (): Promise<SourceStatus[]> => (await this.server.request("trigger/sources", {})).items;
    return {
      async ready() {
        const all = await sources();
        const draft = workspaceState.get<SourceDraft>(draftKeyOf(name)) ?? firstDraftOf(name, all);
        return { draft, taken: all.map((source) => source.name) };
      },
      storeDraft: async (draft) => workspaceState.update(draftKeyOf(name), draft),
      checkSchedule: (schedule) => this.server.request("trigger/checkSchedule", schedule),
      cancel: () => this.discard(name),
      openSettings: async () => vscode.commands.executeCommand("tiller.openSettings"),
      save: async (draft) => {
        try {
          const { items } = await this.server.request("trigger/saveSource", draft);
          await this.discard(name);
          void showSaved(items.find((source) => source.name === draft.name));
          return undefined;
        } catch (error) {
          if (!isKind(error, "conflict")) throw error;
          const saved = (await sources()).find((source) => source.name === name)?.settings;
          if (!saved) throw error;
          return { problem: error.message, saved };
        }
      },
    };
  }
}

function draftKeyOf(name: string): string {
  return `sourceDraft ${name}`;
}

function firstDraftOf(name: string, all: SourceStatus[]): SourceDraft {
  if (!name)
    return {
      name,
      base: null,
      source: { kind: "schedule", project: requireFolder(), ...sourceKinds().schedule.fields },
    };
  const { settings, problem } = all.find((source) => source.name === name) ?? {};
  if (!settings) throw new Error(problem ?? t("The source “{0}” is no longer there.", name));
  return { name, base: settings, source: settings };
}

async function showSaved(source: SourceStatus | undefined): Promise<void> {
  await vscode.commands.executeCommand("tiller.triggers.focus");
  if (!source?.problem) return;
  if (
    await inform(
      t("“{0}” is saved, but not working. {1}", source.name, translateMessage(source.problem)),
      t("Open Settings File"),
    )
  )
    await vscode.commands.executeCommand("tiller.openSettings");
}
