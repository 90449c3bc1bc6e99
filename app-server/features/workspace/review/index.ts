// The review: what a session has changed, and what the user applies, discards or comments on.

import type { reviewMethods } from "../../../../shared/features/review/protocol";
import type { Result } from "../../../../shared/protocol/methods";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";

export function review(services: Services): Feature<keyof typeof reviewMethods> {
  return {
    name: "review",
    methods: {
      routes: ["diff/*", "comment/*"],
      table: async () => (await import("../../../../shared/features/review/protocol")).reviewMethods,
      handlers: async () => (await import("./methods")).reviewHandlers(services),
    },
  };
}

export async function diffOf(services: Services, sessionId: string): Promise<Result<"diff/get">> {
  return (await import("./methods")).getDiff(services, { sessionId });
}
