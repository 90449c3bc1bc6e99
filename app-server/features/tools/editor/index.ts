// What an attached editor adds: its language servers, its language models and its network settings.

import type { editorMethods } from "../../../../shared/features/editor/protocol";
import type { Diagnostic } from "../../../../shared/protocol/editor";
import type { AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { AttachedEditors } from "../../../platform/environment/editors";
import type { Environment } from "../../../platform/environment/environment";
import { wakeTurnsWaitingForKeys } from "../../sessions/setup";

const MAX_DIAGNOSTICS = 20;

export function editor(services: Services, editors: AttachedEditors): Feature<keyof typeof editorMethods> {
  const { network, models } = services;
  return {
    name: "editor",
    methods: {
      routes: ["editor/*", "network/*"],
      table: async () => (await import("../../../../shared/features/editor/protocol")).editorMethods,
      handlers: () => ({
        async "editor/attach"({ languageServers = true }, peer) {
          peer.hold("editor", await editors.attach(peer.ask, languageServers));
          return {};
        },
        async "editor/offerModels"({ models: offered }, peer) {
          peer.hold("editor's models", models.ofEditors.offer(offered, peer.ask));
          if (offered.length) await wakeTurnsWaitingForKeys(services, "editor");
          return {};
        },
        async "editor/chatPart"({ chatId, part }) {
          models.ofEditors.receive(chatId, part);
          return {};
        },
        async "network/set"(settings) {
          network.fromEditor = settings;
          return {};
        },
      }),
    },
    hooks: languageServers,
  };
}

const languageServers: AgentHooks = {
  toolset: async ({ environment }) => ({
    tools: (await environment.describe()).hasLanguageServers ? [(await import("./look-up")).lookUp] : [],
  }),

  async aroundCall({ access, context: { environment } }, run) {
    if (access?.kind !== "write") return run();
    const before = await diagnosticsOf(environment, access.path, false);
    const result = await run();
    const after = before && result.diff ? await diagnosticsOf(environment, access.path, true) : undefined;
    const added = newIn(after ?? [], before ?? []).slice(0, MAX_DIAGNOSTICS);
    const lines = added.map(({ line, severity, message }) => `${result.diff?.path}:${line} ${severity}: ${message}`);
    return lines.length
      ? { ...result, output: `${result.output}\nThe editor reports new problems:\n${lines.join("\n")}` }
      : result;
  },
};

/** Diagnostics are optional, so an editor's failure must not fail the edit. */
async function diagnosticsOf(
  environment: Environment,
  path: string,
  isChanged: boolean,
): Promise<Diagnostic[] | undefined> {
  const answers = await environment
    .askEditors({ request: "editor/diagnostics", params: { path, isChanged } })
    .catch(() => []);
  return answers.find(({ result }) => result)?.result ?? undefined;
}

/** Diagnostics are compared by message, because an edit moves the lines of the old ones. */
function newIn(after: Diagnostic[], before: Diagnostic[]): Diagnostic[] {
  const old = before.map(({ message }) => message);
  return after.filter(({ message }) => {
    const index = old.indexOf(message);
    if (index >= 0) old.splice(index, 1);
    return index < 0;
  });
}
