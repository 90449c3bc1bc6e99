// Choosing a provider, giving it a key, and finding out what is wrong.

import type { setupMethods } from "../../../../shared/features/setup/protocol";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { place } from "./choice";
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

/** Says which provider a choice in the form stands for, and whether its saved key may go with it. */
export async function placeProvider(...choice: Parameters<typeof place>): Promise<ReturnType<typeof place>> {
  return (await import("./choice")).place(...choice);
}
