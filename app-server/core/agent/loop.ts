import { setTimeout as sleep } from "node:timers/promises";
import { problemOf, TillerError } from "../../../shared/protocol/errors";
import type { Turn } from "../../../shared/protocol/session";
import type { SlashCall } from "../../../shared/protocol/turn";
import { foldersOf } from "../../../shared/state/session";
import { requireFolder } from "../../platform/environment/paths";
import { serverLog } from "../../platform/server-log";
import { matchesWildcards } from "../approvals/patterns";
import type { Services } from "../services";
import { bookkeeping, endTurn } from "../sessions/bookkeeping";
import type { Job } from "../sessions/job";
import { LeaseLost } from "../sessions/lease";
import { readPath } from "../sessions/read-path";
import { definitionOf, type Tool } from "../tools/tool";
import { askModel } from "./ask-model";
import { Conversation } from "./conversation";
import { commandsOf, type Agent, type Kit, type Step } from "./step";

/** Advances a session until it is idle or parked. Each step follows from the log alone, so any process can go on. */
export async function advance(services: Services, agent: Agent, job: Job): Promise<void> {
  const conversation = new Conversation();
  let gathered: { key: string; kit: Kit } | undefined;

  async function takeStep(turn: Turn, signal: AbortSignal): Promise<void> {
    // The wait for a slot may have been long, and the mode or the model changed.
    const state = job.state();
    const environment = services.environments[state.environment];
    const events = conversation.seq
      ? await job.eventsAfter(conversation.seq)
      : await readPath(services.store, state, state.seq);
    for (const event of events) conversation.add(event);

    const step = { services, agent, job, state, turn, conversation, environment, signal };
    for (const ability of agent.abilities) if (ability.prepare && (await ability.prepare(step))) return;
    await requireFolder(environment, state.workDir);
    if (!turn.calls.length && turn.commands[0]) return runCommand(step, turn.commands[0]);
    const key = `${turn.turnId} ${conversation.compactions}`;
    if (gathered?.key !== key) gathered = { key, kit: await gather(step) };
    return turn.calls.length
      ? (await import("./run-tools")).runTools(step, gathered.kit)
      : askModel(step, gathered.kit);
  }

  const settle = (): Promise<unknown> =>
    Promise.all(agent.abilities.flatMap((one) => one.settle?.(job.sessionId) ?? []));

  while (job.isCurrent()) {
    const { turn } = job.state();
    if (!turn || bookkeeping(job.state()).length) {
      if (turn) await settle();
      await job.append(bookkeeping);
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
      await settle();
      await job.append((state) => endTurn(state, "failed", problemOf(error)));
    }
  }
  await settle();
}

async function gather(step: Step): Promise<Kit> {
  const all = await Promise.all(step.agent.abilities.map(async (ability) => (await ability.equip?.(step)) ?? {}));
  const { agent } = step.state;
  const isNamedIn = (names: string[], { name }: Tool): boolean =>
    names.some((one) => matchesWildcards(one.toLowerCase(), name.toLowerCase()));
  // Of two with one name, the later holds, so a client can put its own tool in the place of a built-in one.
  const tools = [...new Map(all.flatMap(({ tools = [] }) => tools).map((tool) => [tool.name, tool])).values()].filter(
    (tool) => isNamedIn(agent?.tools ?? ["*"], tool) && !isNamedIn(agent?.disallowedTools ?? [], tool),
  );
  return {
    tools,
    definitions: tools.map(definitionOf),
    sources: agent?.standsAlone ? [] : all.flatMap(({ source }) => source ?? []),
    images: new Map(),
    isInPrompt: false,
  };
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
