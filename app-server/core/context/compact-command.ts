import { TillerError } from "../../../shared/protocol/errors";
import type { SlashCommand } from "../agent/step";

export const compactCommand: SlashCommand = {
  name: "compact",
  description: "Summarise the conversation to free the model's context",
  argumentHint: "what to keep",
  async run(step, instructions) {
    const { services, state, conversation } = step;
    if (!conversation.messages.some(({ seq, origin }) => seq && origin !== "note"))
      return "There is nothing to compact.";
    const endpoint = await services.models.endpoint((await services.settings.user()).settings, state.model);
    const outcome = await (await import("./compact")).compact(step, endpoint, "manual", instructions);
    if (typeof outcome === "string") return outcome === "postponed" ? undefined : "";
    throw new TillerError("contextOverflow", `The conversation was not compacted. ${outcome.failure}`);
  },
};
