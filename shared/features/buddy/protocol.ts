import * as z from "zod";
import { Nothing, type MethodTable } from "../../protocol/spec";
import { Buddy } from "./settings";

const BuddyState = z.object({
  buddy: Buddy.nullable(),
  muted: z.boolean(),
  promptContext: z.string().nullable().describe("The text that the buddy adds to the model's context."),
});

export const buddyMethods = {
  "buddy/get": { summary: "Get the user's buddy.", params: Nothing, result: BuddyState, errors: ["invalidSettings"] },
  "buddy/hatch": {
    summary: "Create a buddy, which replaces any existing one.",
    params: Buddy.pick({ name: true, persona: true }),
    result: BuddyState,
    errors: ["invalidSettings"],
  },
  "buddy/pet": {
    summary: "Pet the buddy.",
    params: Nothing,
    result: BuddyState,
    errors: ["notFound", "invalidSettings"],
  },
  "buddy/mute": {
    summary: "Mute or unmute the buddy. A muted buddy adds nothing to the model's context.",
    params: z.strictObject({ muted: z.boolean() }),
    result: BuddyState,
    errors: ["notFound", "invalidSettings"],
  },
} as const satisfies MethodTable;
