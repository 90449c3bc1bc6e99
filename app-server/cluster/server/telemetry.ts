// Derives traces and metrics from the events that this process logs. They hold ids, names and counts, but no user's
// text.

import type { Attributes } from "@opentelemetry/api";
import { problemOf } from "../../../shared/protocol/errors";
import type { SessionEvent } from "../../../shared/protocol/events";
import { methods } from "../../../shared/protocol/methods";
import type { AppServer } from "../../core/app-server";
import { serverLog } from "../../platform/server-log";
import { payerOf } from "../../platform/store/store";
import type { Otlp } from "./otlp";

/** OpenTelemetry's `SpanStatusCode.ERROR`. Importing it would load the package in this bundle. */
const ERROR = 2;

interface TracedTurn {
  turnId: string;
  /** The earliest time at which the current step can have begun. */
  since: number;
  calls: Map<string, { name: string; at?: number }>;
}

export function withTelemetry(space: AppServer, otlp: Otlp): AppServer {
  const { store, log } = space.services;
  const { tracer, meter } = otlp;
  const ofTenant = { "tiller.tenant": payerOf(store.tenant) };
  const tokens = meter.createCounter("tiller.tokens");
  const turns = new Map<string, TracedTurn>();

  function record(
    kind: string,
    startTime: number,
    labels: Attributes,
    hasFailed: boolean,
    of?: { sessionId: string; turnId: string },
  ): void {
    const attributes = { ...ofTenant, ...labels };
    meter.createHistogram(`tiller.${kind}.duration`, { unit: "ms" }).record(Date.now() - startTime, attributes);
    const options = { startTime: new Date(startTime), attributes: { ...attributes, "session.id": of?.sessionId } };
    const key = of && `${store.tenant} ${of.sessionId} ${of.turnId}`;
    const span =
      key && kind === "turn"
        ? otlp.asRootOf(key, () => tracer.startSpan(kind, options))
        : tracer.startSpan(kind, options, key ? otlp.within(key) : undefined);
    if (hasFailed) span.setStatus({ code: ERROR });
    span.end();
  }

  function recordEvent(sessionId: string, watched: TracedTurn, event: SessionEvent): void {
    const of = { sessionId, turnId: watched.turnId };
    if (event.type === "model.replied") {
      record("model", watched.since, { "gen_ai.request.model": event.model }, false, of);
      for (const type of ["input", "output"] as const)
        tokens.add(event.usage[`${type}Tokens`], { ...ofTenant, "gen_ai.token.type": type });
    }
    const call =
      event.type === "tool.started" || event.type === "tool.finished" ? watched.calls.get(event.callId) : undefined;
    if (call && event.type === "tool.started") call.at = event.at;
    if (call?.at && event.type === "tool.finished")
      record("tool", call.at, { "gen_ai.tool.name": call.name, status: event.status }, event.status === "error", of);
    if (["message.delivered", "tool.finished", "model.retrying", "prompt.prepared"].includes(event.type))
      watched.since = event.at;
  }

  async function recordTurn(sessionId: string, { turnId, status, at }: SessionEvent<"turn.ended">): Promise<void> {
    const started = (await store.latestOfType(sessionId, "turn.started", 2)).find((event) => event.turnId === turnId);
    record("turn", started?.at ?? at, { status }, status === "failed", { sessionId, turnId });
  }

  log.onChange(({ state: { sessionId, turn }, events, lease }) => {
    const known = turns.get(sessionId);
    const watched =
      turn && turn.turnId !== known?.turnId ? { turnId: turn.turnId, since: Date.now(), calls: new Map() } : known;
    for (const event of events) {
      if (watched) recordEvent(sessionId, watched, event);
      if (event.type === "turn.ended")
        recordTurn(sessionId, event).catch((error: unknown) => serverLog("Cannot trace a turn", error));
    }
    if (!watched || !turn || lease.holder !== space.services.hosts.self) {
      turns.delete(sessionId);
      return;
    }
    turns.set(sessionId, watched);
    watched.calls = new Map(
      turn.calls.map(({ call }) => [call.callId, watched.calls.get(call.callId) ?? { name: call.name }]),
    );
  });

  return {
    ...space,
    async request(method, ...rest) {
      const startedAt = Date.now();
      let status = "ok";
      try {
        return await space.request(method, ...rest);
      } catch (error) {
        status = problemOf(error).kind;
        throw error;
      } finally {
        record(
          "request",
          startedAt,
          { "rpc.method": Object.hasOwn(methods, method) ? method : "other", status },
          status === "internal",
        );
      }
    },
  };
}
