import { isGoalInProgress } from "../../../../shared/features/goals/state";
import type { SessionEvent } from "../../../../shared/protocol/events";
import type { ToolCall } from "../../../../shared/protocol/model";
import { firstOf, inputOf } from "../../../../shared/state/wording";
import { flushHooks, type Reminder, type Step } from "../../../core/agent/step";
import { displayPath } from "../../../platform/environment/paths";
import { runsProjectCode } from "../../workspace/checkpoints";

const NOTICE = "Code changed and no check ran after that, so the model is asked to check it.";
const CODE_FILE =
  /\.([cm]?[jt]sx?|vue|svelte|astro|pyi?|go|rs|java|kts?|scala|groovy|cs|fs|swift|mm?|[ch](pp|xx|c|h)?|rb|php|exs?|erl|hs|mli?|clj[sc]?|dart|lua|zig|jl|r|pl|sh|ps1|sql|sol|tf)$/i;
/** These tools try the code out, or may. */
const OTHER_CHECKS = /^(Browser|BashInput|mcp__.+)$/;

export async function remindToCheck(step: Step): Promise<Reminder | undefined> {
  const { services, state, conversation } = step;
  const mayRunCommands =
    state.permissionMode !== "plan" && conversation.prompt?.tools.some(({ name }) => name === "Bash");
  // Tiller runs a goal's check itself.
  if (!mayRunCommands || (isGoalInProgress(state.goal) && state.goal?.check)) return undefined;
  if ((await services.settings.user()).settings.remindToCheck === false) return undefined;

  await flushHooks(step);
  const [start] = await services.store.latestOfType(state.sessionId, "turn.started", 1);
  const events = await services.store.eventsAfter(state.sessionId, start?.seq ?? 0);
  if (events.some((event) => event.type === "model.replied" && event.reminder === NOTICE)) return undefined;
  const names = (await uncheckedFiles(events)).map((path) => displayPath(state.workDir, path));
  if (!names.length) return undefined;
  const text = `You changed ${firstOf(names, 5).join(", ")} and ran no check after that. Run the narrowest test, type check or build that covers the change, unless the user has told you not to or none can run here. Then give your whole final answer again, with what the check showed or why there was none.`;
  return { text, notice: NOTICE };
}

/** The code files that changed after the last check. A check that was denied counts, as asking again would be nagging. */
async function uncheckedFiles(events: SessionEvent[]): Promise<string[]> {
  // What a command changed may be logged after the next call, so a change is placed by its call's result.
  const finishedAt = new Map(
    events.flatMap((event) => (event.type === "tool.finished" ? [[event.callId, event.seq]] : [])),
  );
  const changes = events.flatMap((event) =>
    event.type === "files.changed" && ["captured", "observed"].includes(event.origin)
      ? event.changes.map(({ path }) => ({ path, at: finishedAt.get(event.callId ?? "") ?? event.seq }))
      : [],
  );
  const ofCode = changes.filter(({ path }) => CODE_FILE.test(path));
  if (!ofCode.length) return [];
  const calls = events.flatMap((event) =>
    event.type === "model.replied" ? event.parts.flatMap((part) => (part.type === "toolCall" ? part.call : [])) : [],
  );
  let checkedAt = 0;
  for (const call of calls.toReversed()) {
    if (!(await isCheck(call))) continue;
    checkedAt = finishedAt.get(call.callId) ?? 0;
    break;
  }
  return [...new Set(ofCode.filter(({ at }) => at > checkedAt).map(({ path }) => path))];
}

async function isCheck(call: ToolCall): Promise<boolean> {
  if (call.name !== "Bash") return OTHER_CHECKS.test(call.name);
  const { command } = inputOf(call);
  return typeof command === "string" && runsProjectCode(command);
}
