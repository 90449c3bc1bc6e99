// The forms for a commit and a pull request, which a chat shows. What the user types in one is stored at once, and is
// kept until the commit is made or the pull request is opened.

import * as vscode from "vscode";
import { messageOf } from "../../shared/protocol/errors";
import { DisposableStore } from "../disposable-store";
import { t } from "../l10n";
import { inform, type Commands } from "../notify";
import type { Server } from "../server/server";
import type { CurrentSession } from "../sessions/current-session";
import type { Changes } from "./changes";
import { saveWorktreeFiles, showChatOf } from "./decisions";
import { versionAt } from "./diff-uris";
import { withoutHunks, type MessageForm } from "./panel";

type Purpose = MessageForm["purpose"];

/** What outlasts a reload. */
type Stored = Partial<Record<Purpose, string>> & { open?: Purpose };

interface OfSession {
  sessionId: string;
}

export class MessageForms extends DisposableStore {
  private readonly forms = new Map<string, MessageForm>();
  /** Who waits to hear whether each form is sent or cancelled. */
  private readonly waiting = new Map<string, (isSent: boolean) => void>();

  readonly commands: Commands = {
    "tiller.editMessage": ({ sessionId, message }: OfSession & { message: string }) => this.keep(sessionId, message),
    "tiller.submitMessage": ({ sessionId, message }: OfSession & { message: string }) =>
      this.submit(sessionId, message),
    "tiller.closeMessage": ({ sessionId }: OfSession) => this.close(sessionId, false),
    "tiller.previewCommit": ({ sessionId }: OfSession) => this.preview(sessionId),
    "tiller.includeMixed": async ({ sessionId, includesMixed }: OfSession & { includesMixed: boolean }) => {
      this.update(sessionId, { includesMixed, error: undefined });
      await this.load(sessionId);
    },
  };

  constructor(
    private readonly server: Server,
    private readonly current: CurrentSession,
    private readonly changes: Changes,
    private readonly state: vscode.Memento,
  ) {
    super();
    this.own(
      server.onDidConnect((client) =>
        client.on("session/deleted", ({ sessionId }) => this.store(sessionId, undefined)),
      ),
      changes.onDidUpdateSession(({ session: { id }, update }) => {
        if (!id || !update) return;
        const purpose = this.stored(id).open;
        if (update.type === "snapshot" && purpose && !this.forms.has(id)) void this.open(id, purpose);
        if (update.type === "event" && /^(turn\.ended|changes\.(discarded|undone))$/.test(update.event.type))
          void this.load(id);
      }),
    );
  }

  /** Shows the form, and returns whether the user has gone through with it. */
  async ask(sessionId: string, purpose: Purpose): Promise<boolean> {
    await showChatOf(this.current, sessionId);
    this.waiting.get(sessionId)?.(false);
    const answer = new Promise<boolean>((resolve) => this.waiting.set(sessionId, resolve));
    if (this.forms.get(sessionId)?.purpose !== purpose) await this.open(sessionId, purpose);
    else await this.load(sessionId);
    return answer;
  }

  private async open(sessionId: string, purpose: Purpose): Promise<void> {
    const stored = this.stored(sessionId);
    this.store(sessionId, { ...stored, open: purpose });
    this.forms.set(sessionId, { purpose, message: stored[purpose] });
    this.update(sessionId, {});
    await this.load(sessionId);
  }

  /** Loads what the form is about, and has a message drafted for it unless the user has written one. */
  private async load(sessionId: string): Promise<void> {
    const form = this.forms.get(sessionId);
    if (!form) return;
    const { purpose, includesMixed: includeBrought } = form;
    const isCurrent = (): boolean => this.forms.get(sessionId) === form && form.includesMixed === includeBrought;
    try {
      const content = await this.contentOf(sessionId, form);
      if (!isCurrent()) return;
      const hasChanged = content.tree !== form.content?.tree;
      this.update(sessionId, { content });
      const isEmpty = purpose === "commit" && !content.files.length;
      if (form.message || isEmpty || (form.draft && !hasChanged)) return;
      const draft = await this.server.request("branch/draft", { sessionId, for: purpose, includeBrought });
      if (isCurrent()) this.update(sessionId, { draft });
    } catch (error) {
      if (isCurrent()) this.update(sessionId, { error: messageOf(error) });
    }
  }

  private async contentOf(sessionId: string, form: MessageForm): Promise<NonNullable<MessageForm["content"]>> {
    if (form.purpose === "pullRequest") {
      const { branch, target } = await this.server.request("branch/status", { sessionId });
      return { branch, target, files: [], mixed: [] };
    }
    await saveWorktreeFiles((await this.server.request("session/get", { sessionId })).state);
    const preview = await this.server.request("branch/preview", { sessionId, includeBrought: form.includesMixed });
    return { ...preview, files: preview.files.map(withoutHunks) };
  }

  private async submit(sessionId: string, message: string): Promise<void> {
    const form = this.forms.get(sessionId);
    if (!form || form.isBusy) return;
    this.keep(sessionId, message);
    // A form that could not be loaded is loaded again, since the user has not yet seen what it would commit.
    const { content, purpose, includesMixed: includeBrought } = form;
    this.update(sessionId, { error: undefined, isBusy: Boolean(content) });
    if (!content) return this.load(sessionId);
    try {
      const params = { sessionId, message, confirm: true };
      if (purpose === "commit")
        await this.server.request("branch/commit", { ...params, includeBrought, ifTree: content.tree });
      else void offerToShow((await this.server.request("branch/pullRequest", params)).url);
    } catch (error) {
      this.update(sessionId, { error: messageOf(error) });
      // A hook may have changed the files.
      await this.load(sessionId);
      return this.update(sessionId, { isBusy: false });
    }
    this.store(sessionId, { ...this.stored(sessionId), [purpose]: undefined });
    const followed = this.current.find(sessionId);
    if (followed) this.changes.of(followed).dismiss();
    this.close(sessionId, true);
  }

  private async preview(sessionId: string): Promise<void> {
    const { branch = "", files = [] } = this.forms.get(sessionId)?.content ?? {};
    const resources = files.map((file) => {
      const [before, after] = (["before", "after"] as const).map((side) => {
        const path = side === "before" ? (file.oldPath ?? file.path) : file.path;
        return file[side] ? versionAt({ sessionId, path, side, contentId: file[side] }) : undefined;
      });
      return [after ?? before, before, after];
    });
    await vscode.commands.executeCommand("vscode.changes", t("Commit to {0}", branch), resources);
  }

  private keep(sessionId: string, message: string): void {
    const form = this.forms.get(sessionId);
    if (!form) return;
    form.message = message;
    this.store(sessionId, { ...this.stored(sessionId), [form.purpose]: message || undefined });
  }

  private close(sessionId: string, isSent: boolean): void {
    this.forms.delete(sessionId);
    this.store(sessionId, { ...this.stored(sessionId), open: undefined });
    this.changes.showForm(sessionId, undefined);
    this.waiting.get(sessionId)?.(isSent);
    this.waiting.delete(sessionId);
  }

  private update(sessionId: string, changes: Partial<MessageForm>): void {
    const form = this.forms.get(sessionId);
    if (form) this.changes.showForm(sessionId, Object.assign(form, changes));
  }

  private stored(sessionId: string): Stored {
    return this.state.get(`messages ${sessionId}`, {});
  }

  private store(sessionId: string, stored: Stored | undefined): void {
    void this.state.update(`messages ${sessionId}`, Object.values(stored ?? {}).some(Boolean) ? stored : undefined);
  }
}

async function offerToShow(url: string): Promise<void> {
  if (await inform(t("Opened {0}", url), t("Show"))) await vscode.env.openExternal(vscode.Uri.parse(url));
}
