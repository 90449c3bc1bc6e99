import * as z from "zod";
import { Nothing, type MethodTable } from "../../protocol/spec";
import { Buddy } from "./settings";

const BuddyState = z.object({
  buddy: Buddy.nullable(),
  muted: z.boolean(),
  promptContext: z.string().nullable().describe("What it adds for the model."),
});

export const buddyMethods = {
  "buddy/get": { summary: "The user's companion.", params: Nothing, result: BuddyState, errors: ["invalidSettings"] },
  "buddy/hatch": {
    summary: "Make one, in place of any other.",
    params: Buddy.pick({ name: true, persona: true }),
    result: BuddyState,
    errors: ["invalidSettings"],
  },
  "buddy/pet": { summary: "Pet it.", params: Nothing, result: BuddyState, errors: ["notFound", "invalidSettings"] },
  "buddy/mute": {
    summary: "Muted, it adds nothing.",
    params: z.strictObject({ muted: z.boolean() }),
    result: BuddyState,
    errors: ["notFound", "invalidSettings"],
  },
} as const satisfies MethodTable;
