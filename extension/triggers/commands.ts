import * as vscode from "vscode";
import type { SourceStatus, Trigger } from "../../shared/features/triggers/protocol";
import { startOf } from "../../shared/state/wording";
import { confirm, inform, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import { t } from "../l10n";
import { showTrigger } from "./documents";
import type { SourcePages } from "./source-page";

export function triggerCommands(server: Server, current: CurrentSession, pages: SourcePages): Commands {
  /** Lets the user pick one of the project's latest threads, or type the name of another. */
  async function pickThread(project: string, followed: string[]): Promise<string | undefined> {
    const title = t("Follow Thread");
    const { items } = await server.request("trigger/list", { cwd: project });
    const latest = new Map(items.toReversed().map(({ threadId, text }) => [threadId, startOf(text)]));
    const known = [...latest].flatMap(([label, description]) =>
      followed.includes(label) ? [] : { label, description },
    );
    const other = { label: t("Another thread…"), description: "", alwaysShow: true };
    const picked = known.length ? await vscode.window.showQuickPick([...known.toReversed(), other], { title }) : other;
    if (picked !== other) return picked?.label;
    const prompt = t("Such as branch:NAME, github:OWNER/REPOSITORY#12, or a name of your own.");
    return (await vscode.window.showInputBox({ title, prompt }))?.trim();
  }

  return {
    "tiller.openTrigger": ({ triggerId }: Trigger) => showTrigger(triggerId),
    "tiller.releaseTrigger": ({ triggerId }: Trigger) => server.request("trigger/release", { triggerId }),

    "tiller.addTriggerSource": () => pages.open(),
    "tiller.editTriggerSource": ({ name }: SourceStatus) => pages.open(name),
    "tiller.pauseTriggerSource": ({ name }: SourceStatus) => server.request("trigger/pauseSource", { name }),
    "tiller.resumeTriggerSource": ({ name }: SourceStatus) =>
      server.request("trigger/pauseSource", { name, paused: false }),

    async "tiller.removeTriggerSource"({ name }: SourceStatus) {
      const detail = t("The source is removed from your settings file, with its rules and its policy.");
      if (!(await confirm(t("Remove the source “{0}”?", name), detail, t("Remove")))) return;
      await server.request("trigger/saveSource", { name, source: null });
      await pages.discard(name);
    },

    async "tiller.followThread"(row: Partial<Trigger> | undefined) {
      const { sessionId, title, project, threads } = await current.require();
      if (row?.project && row.project !== project)
        throw new Error(t("That thread belongs to {0}. Open a session of that project to follow it.", row.project));
      const threadId = row?.threadId ?? (await pickThread(project, threads));
      if (!threadId) return;
      await server.request("thread/subscribe", { sessionId, threadId });
      void inform(t("“{0}” now follows {1}.", title || t("New chat"), threadId));
    },

    async "tiller.unfollowThread"() {
      const { sessionId, title, threads } = await current.require();
      if (!threads.length) {
        void inform(t("This session follows no thread."));
        return;
      }
      const threadId = await vscode.window.showQuickPick(threads, { title: t("Unfollow Thread") });
      if (!threadId) return;
      await server.request("thread/unsubscribe", { sessionId, threadId });
      void inform(t("“{0}” no longer follows {1}.", title || t("New chat"), threadId));
    },
  };
}
