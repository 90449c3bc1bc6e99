import type { Draft } from "../../../shared/protocol/events";
import type { Step } from "../agent/step";

const KEPT_RESULTS = 5;

/** With `apiMicrocompactClearToolResults`, a new message from the user clears all but the last few tool results. */
export async function resultsToClear({ services, conversation: { messages } }: Step): Promise<Draft[]> {
  if (messages.at(-1)?.origin !== "user" || !(await services.settings.user()).settings.apiMicrocompactClearToolResults)
    return [];
  const shown = messages.filter((entry) => entry.role === "tool" && !entry.isCleared).map(({ seq }) => seq);
  const beforeSeq = shown.length > KEPT_RESULTS && shown.sort((a, b) => a - b).at(-KEPT_RESULTS);
  return beforeSeq ? [{ type: "context.resultsCleared", beforeSeq }] : [];
}
