import { setTimeout as sleep } from "node:timers/promises";
import { problemOf, TillerError } from "../../../shared/protocol/errors";
import type { Turn } from "../../../shared/protocol/session";
import type { SlashCall } from "../../../shared/protocol/turn";
import { isStoppingCommands } from "../../../shared/state/background";
import { foldersOf } from "../../../shared/state/session";
import { requireFolder } from "../../platform/environment/paths";
import { serverLog } from "../../platform/server-log";
import type { Services } from "../services";
import { bookkeeping, endTurn } from "../sessions/turn-transitions";
import type { Job } from "../sessions/runner";
import { LeaseLost } from "../sessions/lease";
import { ancestorsOf, withInherited } from "../sessions/lineage";
import { askModel } from "./ask-model";
import type { Conversation } from "./conversation";
import { gather } from "./toolset";
import { timeLeft } from "./limits";
import { commandsOf, settle, type Agent, type Kit, type Step } from "./step";

/** Advances a session until it is idle or parked. Each step follows from the log alone, so any process can go on. */
export async function advance(services: Services, agent: Agent, job: Job): Promise<void> {
  let conversation: Conversation | undefined;
  let gathered: { key: string; kit: Kit } | undefined;

  async function takeStep(turn: Turn, stop: AbortSignal): Promise<void> {
    // The wait for a slot may have been long, and the mode or the model changed.
    const ancestors = await ancestorsOf(services.log, job.state());
    const state = withInherited(job.state(), ancestors);
    const ms = timeLeft([state, ...ancestors], state, turn);
    // AbortSignal.timeout would be collected, with nothing but AbortSignal.any to hold it.
    const late = new AbortController();
    const timer = ms && setTimeout(() => late.abort(), ms);
    const signal = ms ? AbortSignal.any([stop, late.signal]) : stop;
    const environment = services.environments[state.environment];
    if (conversation) for (const event of await job.eventsAfter(conversation.seq)) conversation.add(event);
    conversation ??= await services.conversations.take(state);

    try {
      await act({ services, agent, job, state, ancestors, turn, conversation, environment, signal });
    } catch (error) {
      // Where time has run out, the next step says so.
      if (!late.signal.aborted || error instanceof LeaseLost) throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  async function act(step: Step): Promise<void> {
    const { environment, state, turn } = step;
    for (const ability of agent.abilities) if (ability.prepare && (await ability.prepare(step))) return;
    await requireFolder(environment, state.workDir);
    if (!turn.calls.length && turn.commands[0]) return runCommand(step, turn.commands[0]);
    if (turn.answered) return; // What kept the turn open has been taken back.
    const key = `${turn.turnId} ${step.conversation.compactions}`;
    if (gathered?.key !== key) gathered = { key, kit: await gather(step) };
    return turn.calls.length
      ? (await import("./run-tools")).runTools(step, gathered.kit)
      : askModel(step, gathered.kit);
  }

  while (job.isCurrent()) {
    const { turn } = job.state();
    if (!turn || bookkeeping(job.state()).length) {
      const hasWaited = turn?.cancelRequested;
      if (hasWaited && isStoppingCommands(job.state())) await services.background.untilStopped(job.sessionId);
      if (turn) await settle({ agent, job });
      // A stop that has come meanwhile is seen in the next round, so that the turn does not end before its commands.
      await job.append((now) => (now.turn?.cancelRequested && !hasWaited ? [] : bookkeeping(now)));
      continue;
    }
    const signal = job.signalFor(turn.turnId);
    try {
      if (turn.retry) await sleep(Math.max(0, turn.retry.at - Date.now()), undefined, { signal });
      await job.inSlot(() => takeStep(turn, signal), signal);
    } catch (error) {
      if (error instanceof LeaseLost) throw error;
      if (signal.aborted) continue;
      if (!(error instanceof TillerError)) serverLog(`A step of session ${job.sessionId} failed`, error);
      await settle({ agent, job });
      await job.append((state) => endTurn(state, "failed", problemOf(error)));
    }
  }
  if (conversation) await services.conversations.putBack(job.sessionId, conversation);
  await settle({ agent, job });
}

async function runCommand(step: Step, { name, arguments: args }: SlashCall): Promise<void> {
  const { agent, environment, state, job } = step;
  const command = (await commandsOf(agent, environment, foldersOf(state), state.sessionId)).find(
    (known) => known.name === name,
  );
  const outcome = command && "run" in command ? await command.run(step, args) : `There is no command /${name}.`;
  if (outcome === undefined) return;
  await job.append(() => [
    { type: "command.finished", name, ...(typeof outcome === "string" ? { text: outcome } : outcome) },
  ]);
}
