// The review: what a session has changed, and what the user applies, discards or comments on.

import type { reviewMethods } from "../../../../shared/features/review/protocol";
import type { Result } from "../../../../shared/protocol/methods";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { CommitSupport } from "../worktrees";
import type { UndoLanded } from "./review";

export type { UndoLanded };

export function review(services: Services, undoLanded: UndoLanded): Feature<keyof typeof reviewMethods> {
  return {
    name: "review",
    methods: {
      routes: ["diff/*", "comment/*"],
      table: async () => (await import("../../../../shared/features/review/protocol")).reviewMethods,
      handlers: async () => (await import("./methods")).reviewHandlers(services, undoLanded),
    },
  };
}

/** What the worktrees' `branch/*` methods need from the review. */
export function commitSupport(services: Services): CommitSupport {
  return {
    inPlace: async () => (await import("./commit-in-place")).inPlaceCommits(services),
    filesBetween: async (checkout, from, to) =>
      (await (await loadTreeChanges()).changesBetween(checkout, from, to)).map(({ shown }) => shown),
  };
}

export async function diffOf(services: Services, sessionId: string): Promise<Result<"diff/get">> {
  return (await import("./methods")).getDiff(services, { sessionId });
}

export function loadTreeChanges(): Promise<typeof import("./tree-changes")> {
  return import("./tree-changes");
}

export function loadTransfers(): Promise<typeof import("./transfer")> {
  return import("./transfer");
}
