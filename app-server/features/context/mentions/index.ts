// @-mentions: completing a file's name, and reading the files that a message attaches.

import type { mentionMethods } from "../../../../shared/features/mentions/protocol";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import type { ReadAttachments } from "../../../core/sessions/inbox";
import { requireFolder } from "../../../platform/environment/paths";

export function mentions(services: Services): Feature<keyof typeof mentionMethods> {
  const { environment } = services;
  return {
    name: "mentions",
    methods: {
      routes: ["file/search"],
      table: async () => (await import("../../../../shared/features/mentions/protocol")).mentionMethods,
      async handlers() {
        const suggestions = new (await import("./suggestions")).Suggestions(environment);
        return {
          "file/search": async ({ cwd, query }) => suggestions.for(await requireFolder(environment, cwd), query),
        };
      },
    },
  };
}

export function attachmentReader(services: Services): ReadAttachments {
  return async (...given) => (await import("./attachments")).readAttachments(services, ...given);
}
