import { stripVTControlCharacters } from "node:util";
import { TillerError } from "../../../shared/protocol/errors";
import type { SessionState } from "../../../shared/protocol/session";
import { startOf } from "../../../shared/state/wording";
import type { Environment } from "../../platform/environment/environment";
import type { Secrets } from "../../platform/secrets/secrets";
import { serverLog } from "../../platform/server-log";
import type { Hosts } from "../../platform/store/hosts";
import { ENDED_WITH_SERVER } from "./lease";
import type { SessionLog } from "./log";
import { post } from "./post";

const NOTIFIED_CHARACTERS = 4000;

interface Parts {
  log: SessionLog;
  hosts: Hosts;
  secrets: Secrets;
  environments: Record<SessionState["environment"], Environment>;
}

/** Some providers number their calls from 1 in every conversation, so a call's id alone does not name a command. */
export function commandKey({ sessionId }: SessionState, callId: string): string {
  return `${sessionId}/${callId}`;
}

/** Commands that outlive their call. The log lists them, so any process can stop one: its host hears, and ends it. */
export class BackgroundCommands {
  /** Those of this process, by key, with the `seq` at which each was listed. */
  private readonly own = new Map<string, { sessionId: string; callId: string; seq: number }>();

  /** A command that ends with this process wakes nobody. */
  isClosing = false;

  constructor(private readonly parts: Parts) {
    parts.log.onChange(({ state, events }) => {
      // On a lent machine it would otherwise outlive the worker that watched it.
      for (const event of events)
        if (event.type === "background.ended" && event.outcome === ENDED_WITH_SERVER)
          this.endQuietly(state, event.callId);
      for (const { sessionId, callId, seq } of this.own.values()) {
        const isDropped = sessionId === state.sessionId && state.seq > seq && !isListed(state, callId);
        if (isDropped) this.endQuietly(state, callId);
      }
    });
  }

  get isRunningAny(): boolean {
    return this.own.size > 0;
  }

  async keep(
    state: SessionState,
    command: { callId: string; command: string },
    outcome: Promise<string>,
  ): Promise<void> {
    const { log, hosts } = this.parts;
    const { sessionId } = state;
    const { callId } = command;
    const listed = await log.append(sessionId, () => [{ type: "background.started", ...command, host: hosts.self }]);
    this.own.set(commandKey(state, callId), { sessionId, callId, seq: listed.state.seq });
    outcome
      .then(async (outcome) => {
        const output = (await this.read(state, callId)).trim().slice(-NOTIFIED_CHARACTERS);
        const from = { id: callId, name: startOf(command.command) };
        await log.append(sessionId, (now) => {
          if (!isListed(now, callId)) return [];
          const delivery = this.isClosing ? "later" : "steer";
          const notification = post(hosts, { source: "task", from, outcome, delivery, text: output || "(No output.)" });
          return [notification, { type: "background.ended", callId, outcome }];
        });
      })
      .catch((error: unknown) => serverLog(`Cannot log the end of ${callId}`, error));
  }

  async stop(state: SessionState, callId: string): Promise<void> {
    await this.parts.log.append(state.sessionId, (now) => {
      if (isListed(now, callId)) return [{ type: "background.ended", callId, outcome: "Stopped" }];
      throw new TillerError("notFound", `No background command has the id ${callId}. It may have ended.`);
    });
    await this.end(state, callId);
  }

  async read(state: SessionState, callId: string): Promise<string> {
    const { output } = await this.parts.environments[state.environment].readCommand({
      callId: commandKey(state, callId),
      latest: true,
    });
    return this.parts.secrets.masker(state.revealed).mask(stripVTControlCharacters(output));
  }

  private endQuietly(state: SessionState, callId: string): void {
    this.end(state, callId).catch((error: unknown) => serverLog(`Cannot stop the command ${callId}`, error));
  }

  private end(state: SessionState, callId: string): Promise<void> {
    this.own.delete(commandKey(state, callId));
    return this.parts.environments[state.environment].stopCommand({ callId: commandKey(state, callId) });
  }
}

function isListed({ background }: SessionState, id: string): boolean {
  return background.some(({ callId }) => callId === id);
}
