import { writeFile } from "node:fs/promises";
import { basename } from "node:path";
import * as vscode from "vscode";
import type { Params } from "../../shared/protocol/methods";
import { confirm } from "../notify";
import { Owner } from "../owner";
import type { Server } from "../server/server";
import type { Keys } from "./keys";

/** Choosing a provider, and the other ways in which the models and defaults change. */
export class Setup extends Owner {
  private readonly changed = this.emitter();
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly keys: Keys,
  ) {
    super();
    this.own(
      vscode.workspace.onDidSaveTextDocument(({ fileName }) => {
        if (basename(fileName) === "settings.json") this.changed.fire();
      }),
    );
  }

  /** Nothing is saved unless the provider has answered. */
  async connectProvider({ apiKey, ...choice }: Params<"provider/test">): Promise<void> {
    const client = await this.server.client();
    await client.request("provider/test", { ...choice, apiKey });
    // A key that is on file was for the address on file, and must not follow the name to a new one.
    if (apiKey || choice.baseUrl) await this.keys.set(client, choice.name, null);
    await client.request("provider/save", { ...choice, ...(choice.baseUrl && { needsKey: Boolean(apiKey) }) });
    if (apiKey) await this.keys.set(client, choice.name, apiKey);
    this.changed.fire();
  }

  async forgetKeys(): Promise<void> {
    const providers = await this.keys.providers();
    if (!providers.length) return void vscode.window.showInformationMessage("This editor holds no API key for Tiller.");
    if (!(await confirm("Forget the API keys?", `This editor holds keys for: ${providers.join(", ")}.`, "Forget")))
      return;
    for (const provider of providers) await this.keys.set(await this.server.client(), provider, null);
    this.changed.fire();
  }

  async openSettings(): Promise<void> {
    const { settingsFile } = await this.server.request("initialize", {});
    await writeFile(settingsFile, "", { flag: "a" });
    await vscode.window.showTextDocument(vscode.Uri.file(settingsFile));
  }
}
