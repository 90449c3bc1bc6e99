import * as z from "zod";

export const speculationEvents = {
  "speculation.offered": z
    .object({})
    .describe("The speculation's check has passed, and its fix is offered to the user."),
  "speculation.dropped": z
    .object({})
    .describe("The speculation has failed or was dismissed, so its worktree is removed."),
};

export const speculationStateFields = {
  speculation: z
    .enum(["offered", "dropped"])
    .optional()
    .describe("The outcome of the session, if it is a speculation."),
};
