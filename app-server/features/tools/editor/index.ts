// Attaches an editor, and takes its language models and its network settings.

import type { editorMethods } from "../../../../shared/features/editor/protocol";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { AttachedEditors } from "../../../platform/environment/editors";
import { wakeTurnsWaitingForKeys } from "../../sessions/setup";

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
  };
}
