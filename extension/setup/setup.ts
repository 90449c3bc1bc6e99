import { writeFile } from "node:fs/promises";
import { basename } from "node:path";
import * as vscode from "vscode";
import type { Params } from "../../shared/protocol/methods";
import { forwardToBrowser, openInBrowser } from "../browser";
import type { Connected } from "../chat/messages";
import { DisposableStore } from "../disposable-store";
import { sendEditorSettings } from "../editor/attach";
import { offerModels } from "../editor/language-models";
import { confirm, inform } from "../notify";
import type { Server } from "../server/server";
import { t } from "../l10n";
import { projectFolders } from "../workspace";
import type { Keys } from "./keys";

/**
 * Sets up providers, keys and folder trust. `onDidChange` fires whenever the models or the defaults may have changed.
 */
export class Setup extends DisposableStore {
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly server: Server,
    /** The user's own daemon, even while the chat works on a team server. */
    private readonly local: Server,
    private readonly keys: Keys,
  ) {
    super();
    this.own(
      vscode.workspace.onDidSaveTextDocument(({ fileName }) => {
        if (/^(settings(\.local)?|\.?mcp)\.json$/.test(basename(fileName))) this.changed.fire();
      }),
      vscode.lm.onDidChangeChatModels(() => this.sendModels()),
      server.onDidConnect(() => this.sendModels()),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.sendSettings()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.sendSettings()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("http")) void this.sendSettings();
      }),
    );
  }

  /**
   * Nothing is saved unless the provider has answered, and with no key given the saved one stays. A team server's
   * endpoint refuses the test.
   */
  async connectProvider(params: Params<"provider/test">): Promise<Connected> {
    const { model, profile, workspaceId, cloud, apiKey } = params;
    const client = await this.server.client();
    const { name, api, baseUrl, isElsewhere, warnings } = await client.request("provider/test", params);
    // A key may be left from a provider of this name that is no longer in the settings. It was for another address.
    if (isElsewhere) await this.keys.set(client, name, null);
    const address = params.baseUrl ? { baseUrl, api } : {};
    const needsKey = params.baseUrl && (isElsewhere || apiKey) ? Boolean(apiKey) : undefined;
    await client.request("provider/save", { name, model, profile, workspaceId, cloud, needsKey, ...address });
    if (apiKey) await this.keys.set(client, name, apiKey, baseUrl);
    this.changed.fire();
    return { name, model: `${name}/${model}`, warnings };
  }

  /** The key is kept at once, because the account has it now, even if the test that follows fails for lack of credit. */
  async signIn({ name, askId }: Params<"provider/beginSignIn">): Promise<void> {
    const client = await this.server.client();
    const { url, redirectUrl } = await client.request("provider/beginSignIn", { name, askId });
    const forwarded = encodeURIComponent(await forwardToBrowser(redirectUrl));
    void openInBrowser(url.replace(encodeURIComponent(redirectUrl), forwarded));
    const { apiKey, baseUrl } = await client.request("provider/finishSignIn", { askId });
    await this.keys.set(client, name, apiKey, baseUrl);
    this.changed.fire();
  }

  async forgetKeys(): Promise<void> {
    const providers = await this.keys.providers();
    if (!providers.length) {
      void inform(t("This editor holds no API key for Tiller."));
      return;
    }
    const detail = t("This editor holds keys for: {0}.", providers.join(", "));
    if (!(await confirm(t("Forget the API keys?"), detail, t("Forget")))) return;
    for (const provider of providers) await this.keys.set(await this.local.client(), provider, null);
    this.changed.fire();
  }

  async trustFolders(): Promise<void> {
    if (!vscode.workspace.isTrusted) return vscode.commands.executeCommand("workbench.trust.manage");
    const detail = t("Its allow rules, hooks and MCP servers take effect, and can run programs as you without asking.");
    if (!(await confirm(t("Trust this folder's settings for Tiller?"), detail, t("Trust")))) return;
    for (const cwd of projectFolders()) await this.server.request("folder/trust", { cwd, trusted: true });
    this.changed.fire();
  }

  async openSettings(): Promise<void> {
    const { settingsFile } = await this.server.request("initialize", {});
    if (!settingsFile) {
      void inform(t("On a team server you have no settings file. A project's .tiller/settings.json applies as usual."));
      return;
    }
    await writeFile(settingsFile, "", { flag: "a" });
    await vscode.window.showTextDocument(vscode.Uri.file(settingsFile));
  }

  /** The list may take seconds, while the extension that provides the models starts, so connecting does not wait for it. */
  private async sendModels(): Promise<void> {
    if (this.server.status.kind !== "connected" || this.server.endpoint.teamServer) return;
    await offerModels(await this.server.client());
    this.changed.fire();
  }

  private async sendSettings(): Promise<void> {
    if (this.server.status.kind !== "connected" || this.server.endpoint.teamServer) return;
    await sendEditorSettings(await this.server.client());
    this.changed.fire();
  }
}
