import { problemOf, TillerError } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { SessionState, Turn } from "../../../shared/protocol/session";
import type { SlashCall } from "../../../shared/protocol/turn";
import { isStoppingCommands } from "../../../shared/state/background";
import { foldersOf } from "../../../shared/state/session";
import { requireFolder } from "../../platform/environment/paths";
import { serverLog } from "../../platform/server-log";
import type { Services } from "../services";
import { LeaseLost } from "../sessions/lease";
import { ancestorsOf, withInherited } from "../sessions/lineage";
import type { SessionRunner } from "../sessions/runner";
import { endTurn, nextTransitions } from "../sessions/turn-transitions";
import { askModel } from "./ask-model";
import type { Conversation } from "./conversation";
import { timeLeft } from "./limits";
import { commandsOf, flushHooks, type Agent, type Step, type Toolset } from "./step";
import { buildToolset } from "./toolset";

/**
 * Advances a session until it is idle or parked. Each step follows from the log alone, so any process can take over.
 */
export async function advance(services: Services, agent: Agent, runner: SessionRunner): Promise<void> {
  const rules = services.features.turn;
  const transitionsOf = (state: SessionState): Draft[] => nextTransitions(state, rules.keepsOpen(state));
  let conversation: Conversation | undefined;
  let gathered: { key: string; toolset: Toolset } | undefined;

  async function takeStep(turn: Turn, stop: AbortSignal): Promise<void> {
    // The state is read afresh, because the mode or the model may have changed during the wait for a slot.
    const ancestors = await ancestorsOf(services.log, runner.state());
    const state = withInherited(runner.state(), ancestors);
    const ms = timeLeft([state, ...ancestors].flatMap(rules.limits), state, turn);
    // The signal of AbortSignal.timeout would be garbage-collected, since only AbortSignal.any would refer to it.
    const timeout = new AbortController();
    const timer = ms && setTimeout(() => timeout.abort(), ms);
    const signal = ms ? AbortSignal.any([stop, timeout.signal]) : stop;
    const { environment } = services;
    if (conversation) for (const event of await runner.eventsAfter(conversation.seq)) conversation.add(event);
    conversation ??= await services.conversations.take(state);

    try {
      await act({ services, agent, runner, state, ancestors, turn, conversation, environment, signal });
    } catch (error) {
      // After a timeout the error is dropped, because the next step reports the time limit.
      if (!timeout.signal.aborted || error instanceof LeaseLost) throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  async function act(step: Step): Promise<void> {
    const { environment, state, turn } = step;
    for (const hook of agent.hooks) if (hook.prepare && (await hook.prepare(step))) return;
    await requireFolder(environment, state.workDir);
    if (!turn.calls.length && turn.commands[0]) return runCommand(step, turn.commands[0]);
    // The feature that kept the turn open after the answer no longer does.
    if (turn.answered) return;
    const key = `${turn.turnId} ${step.conversation.compactions}`;
    if (gathered?.key !== key) gathered = { key, toolset: await buildToolset(step) };
    return turn.calls.length
      ? (await import("./run-tools")).runTools(step, gathered.toolset)
      : askModel(step, gathered.toolset);
  }

  while (runner.isCurrent()) {
    const { turn } = runner.state();
    if (!turn || transitionsOf(runner.state()).length) {
      const hasWaited = turn?.cancelRequested;
      if (hasWaited && isStoppingCommands(runner.state())) await services.background.untilStopped(runner.sessionId);
      if (turn) await flushHooks({ agent, runner });
      // A stop that arrived meanwhile is handled in the next iteration, so that the turn does not end before its
      // commands have.
      await runner.append((now) => (now.turn?.cancelRequested && !hasWaited ? [] : transitionsOf(now)));
      continue;
    }
    if (turn.retry && turn.retry.at > Date.now()) {
      await waitForChange(runner, turn.retry.at - Date.now());
      continue;
    }
    const signal = runner.signalFor(turn.turnId);
    try {
      await runner.inSlot(() => takeStep(turn, signal), signal);
    } catch (error) {
      if (error instanceof LeaseLost) throw error;
      if (signal.aborted) continue;
      if (!(error instanceof TillerError)) serverLog(`A step of session ${runner.sessionId} failed`, error);
      await flushHooks({ agent, runner });
      await runner.append((state) => endTurn(state, "failed", problemOf(error)));
    }
  }
  if (conversation) await services.conversations.putBack(runner.sessionId, conversation);
  await flushHooks({ agent, runner });
}

/** A stop, "Try now" or another model ends the wait for a retry, and each of those is a change of the state. */
function waitForChange(runner: SessionRunner, timeoutMs: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, timeoutMs);
    const stopListening = runner.onChange(end);
    function end(): void {
      clearTimeout(timer);
      stopListening();
      resolve();
    }
  });
}

async function runCommand(step: Step, { name, arguments: args }: SlashCall): Promise<void> {
  const { agent, environment, state, runner } = step;
  const command = (await commandsOf(agent, environment, foldersOf(state), state.sessionId)).find(
    (known) => known.name === name,
  );
  const outcome = command && "run" in command ? await command.run(step, args) : `There is no command /${name}.`;
  if (outcome === undefined) return;
  await runner.append(() => [
    { type: "command.finished", name, ...(typeof outcome === "string" ? { text: outcome } : outcome) },
  ]);
}
