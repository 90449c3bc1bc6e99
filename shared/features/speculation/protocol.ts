import * as z from "zod";

export const speculationEvents = {
  "speculation.offered": z.object({}).describe("Its check has passed, and the user is shown the fix."),
  "speculation.dropped": z.object({}).describe("It has failed or was dismissed, so its worktree is removed."),
};

export const speculationStateFields = {
  speculation: z.enum(["offered", "dropped"]).optional().describe("What has come of a speculation."),
};
