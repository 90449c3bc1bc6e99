// Finds a text in one conversation, including the part that a client has not loaded.

import type { findMethods } from "../../../../shared/features/find/protocol";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";

export function find(services: Services): Feature<keyof typeof findMethods> {
  return {
    name: "find",
    methods: {
      routes: ["session/find"],
      table: async () => (await import("../../../../shared/features/find/protocol")).findMethods,
      async handlers() {
        const finder = new (await import("./finder")).Finder(services);
        return { "session/find": (params) => finder.find(params) };
      },
    },
  };
}
