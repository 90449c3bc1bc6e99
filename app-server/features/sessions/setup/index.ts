// Choosing a provider, giving it a key, and finding out what is wrong.

import type { setupMethods } from "../../../../shared/features/setup/protocol";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import { wakeTurnsWaitingForKeys } from "./waiting-turns";

export { wakeTurnsWaitingForKeys };

export function setup(services: Services): Feature<keyof typeof setupMethods> {
  return {
    name: "setup",
    methods: {
      routes: ["model/*", "provider/*", "credentials/*", "server/doctor"],
      table: async () => (await import("../../../../shared/features/setup/protocol")).setupMethods,
      handlers: async () => (await import("./methods")).handlers(services),
    },
    start: () => wakeTurnsWaitingForKeys(services),
  };
}
