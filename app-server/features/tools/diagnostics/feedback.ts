// Decides when the model hears of the problems that its edits have caused in one turn. It hears of each one once.

import { ownCalls } from "../../../../shared/state/calls";
import { inputOf } from "../../../../shared/state/wording";
import type { ContextNote, Reminder, RunningCall, Step } from "../../../core/agent/step";
import { pathsOfAccess } from "../../../core/approvals/access";
import type { ToolContext, ToolResult } from "../../../core/tools/tool";
import { Checks } from "./checks";
import { describeProblems, withoutKnown, type Problem } from "./problems";
import { atMost } from "./waiting";

/** This is enough for a small project's server to start. */
const EDIT_WAIT_MS = 3000;
/** If the whole check would come too late anyway, an edit waits only for the errors in its own files. */
const SLOW_SERVER_WAIT_MS = 1000;
const ANSWER_WAIT_MS = 20_000;
const EDITING_TOOLS = ["Edit", "Write", "apply_patch", "NotebookEdit"];

export class Feedback {
  readonly turnId: string | undefined;
  private readonly checks = new Checks();
  /** The problems that the model has heard of, and that still stand. */
  private told: Problem[] = [];
  /** An edit has been made, and its check was left to a later edit of the same reply. */
  private isPutOff = false;

  constructor(private context: ToolContext) {
    this.turnId = context.state.turn?.turnId;
  }

  async around(running: RunningCall, run: () => Promise<ToolResult>): Promise<ToolResult> {
    const { step, access, context } = running;
    this.context = context;
    const paths = access?.kind === "write" ? pathsOfAccess(access).map(({ path }) => path) : [];
    const result = await (paths.length ? this.checks.aroundEdit(context, paths, run) : run());
    this.isPutOff ||= Boolean(result.diff);
    // What one edit breaks, the next one of the reply often mends.
    if (result.isLogged || step.signal.aborted || hasLaterEdit(running)) return result;

    const mayHaveMended =
      (access?.kind === "execute" && !access.reads) || (access?.kind === "call" && !access.isReadOnly);
    const isRechecked = mayHaveMended && withoutKnown(this.checks.lastFound, this.told).length > 0;
    if (isRechecked) this.checks.invalidate();
    const news = await this.news(step, isRechecked ? SLOW_SERVER_WAIT_MS : 0);
    return news ? { ...result, output: `${result.output}\n${news}` } : result;
  }

  /** The reply's last edit may have failed, or been denied. */
  async beforeRequest(step: Step): Promise<ContextNote[]> {
    const text = this.isPutOff ? await this.news(step, 0) : "";
    return text ? [{ key: `your edits up to step ${step.conversation.seq}`, text }] : [];
  }

  async beforeAnswer(step: Step): Promise<Reminder | undefined> {
    const { problems } = await this.look(step, ANSWER_WAIT_MS, true);
    const errors = withoutKnown(problems, this.told).filter(({ severity }) => severity === "error");
    if (!errors.length) return undefined;
    this.told.push(...errors);
    return {
      text: `${describeProblems(errors, step.state.workDir)}\nThey were found only after your last step. Fix them, or tell the user why they stay.`,
      notice: "The edits have caused new errors, and the model has been told.",
    };
  }

  close(): void {
    this.checks.close();
  }

  private async news(step: Step, leastWaitMs: number): Promise<string> {
    const isAfterEdit = this.isPutOff;
    this.isPutOff = false;
    const editWaitMs = this.checks.expectedMs > EDIT_WAIT_MS ? SLOW_SERVER_WAIT_MS : EDIT_WAIT_MS;
    const { problems, isComplete } = await this.look(step, isAfterEdit ? editWaitMs : leastWaitMs, false);
    const fresh = withoutKnown(problems, this.told);
    const standing = problems.length - fresh.length;
    const earlier = isComplete && isAfterEdit && this.told.length > 0 && describeEarlier(standing);
    this.told = isComplete ? problems : [...this.told, ...fresh];
    // What cannot be checked is said once in a conversation.
    const obstacles = this.checks
      .takeObstacles()
      .filter((text) => !step.conversation.messages.some((entry) => "text" in entry && entry.text.includes(text)));
    const partial = fresh.length > 0 && !isComplete && "Other files are still being checked, so more may follow.";
    return [...obstacles, earlier, partial, describeProblems(fresh, step.state.workDir)].filter(Boolean).join("\n");
  }

  private async look({ signal, runner }: Step, waitMs: number, isUrgent: boolean): ReturnType<Checks["current"]> {
    const done = this.checks.run(this.context, isUrgent);
    if (waitMs) await atMost(waitMs, done, [signal, runner.interjection()]);
    return this.checks.current(this.context);
  }
}

function describeEarlier(standing: number): string {
  return standing
    ? `Problems from before this edit that still stand: ${standing}.`
    : "The problems from before this edit are gone.";
}

function hasLaterEdit({ step: { state, turn }, call: { callId } }: RunningCall): boolean {
  const calls = ownCalls(state.turn ?? turn).map(({ call }) => call);
  return calls
    .slice(calls.findIndex((call) => call.callId === callId) + 1)
    .some((call) => EDITING_TOOLS.includes(call.name) || (call.name === "LookUp" && inputOf(call).what === "rename"));
}
