import { describeIssues, isKind, TillerError } from "../../shared/protocol/errors";
import type { MethodSpec } from "../../shared/protocol/spec";
import { textHead } from "../../shared/util/truncate";
import { serverLog } from "../platform/server-log";
import type { Methods } from "./feature";
import type { Handlers, Peer } from "./server";

type Handler = (params: unknown, peer: Peer) => Promise<unknown>;

interface LoadedMethods {
  table: Record<string, MethodSpec>;
  handlers: Record<string, Handler>;
}

/** Routes a request to its feature. Parameters are parsed here, so that handlers can trust their types. */
export class Dispatcher {
  private readonly routes = new Map<string, () => Promise<LoadedMethods>>();
  isClosing = false;

  constructor(all: Methods<never>[]) {
    for (const methods of all) {
      let loading: Promise<LoadedMethods> | undefined;
      const load = async (): Promise<LoadedMethods> => ({
        table: await methods.table(),
        handlers: await methods.handlers(),
      });
      for (const route of methods.routes) {
        if (this.routes.has(route)) throw new Error(`Two features have the route ${route}.`);
        this.routes.set(route, () => (loading ??= load()));
      }
    }
  }

  async request(method: string, params: unknown, peer: Peer, overrides: Partial<Handlers> = {}): Promise<unknown> {
    try {
      const { spec, handler } = await this.find(method);
      const override = (overrides as Record<string, Handler | undefined>)[method];
      return await (override ?? handler)(parseParams(method, spec, params), peer);
    } catch (error) {
      if (this.isClosing) throw new TillerError("closed", "The server has closed.");
      if (!(error instanceof TillerError) || isKind(error, "internal")) serverLog(`${method} failed`, error);
      throw error;
    }
  }

  private async find(method: string): Promise<{ spec: MethodSpec; handler: Handler }> {
    const [namespace] = method.split("/", 1);
    const loaded = await (this.routes.get(method) ?? this.routes.get(`${namespace}/*`))?.();
    const spec = loaded?.table[method];
    const handler = loaded?.handlers[method];
    if (spec && handler) return { spec, handler };
    throw new TillerError(
      "unknownMethod",
      `There is no method "${textHead(method, 100)}". The protocol reference lists them.`,
    );
  }
}

function parseParams(method: string, spec: MethodSpec, params: unknown): unknown {
  // Lua cannot tell an empty object from an empty list.
  const isEmpty = params === undefined || params === null || (Array.isArray(params) && !params.length);
  const parsed = spec.params.safeParse(isEmpty ? {} : params);
  if (parsed.success) return parsed.data;
  throw new TillerError(
    "invalidParams",
    `${method}: ${textHead(describeIssues(parsed.error), 2000)}. Correct it and send again.`,
  );
}
