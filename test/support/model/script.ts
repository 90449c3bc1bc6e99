// What a scripted model can do in answer to one request.

import assert from "node:assert/strict";

export interface Reply {
  reasoning?: string;
  text?: string;
  /** `input` is sent as it is when it is a string, which is how a test writes broken JSON. */
  calls?: { name: string; input: unknown }[];
  /** What the provider's own web search finds, or the code of its failure. The request must have asked for a search. */
  sources?: { url: string; title: string }[] | string;
  /** Awaited after each word. */
  pace?: () => Promise<unknown>;
  /** Awaited after the text, with the stream still open. */
  until?: Promise<unknown>;
  /** Closes the stream after the text, without its last events. */
  breaksOff?: boolean;
  /** `body` replaces the error's usual shape. */
  refusal?: { status: number; message?: string; body?: string; headers?: Record<string, string> };
  /** In place of all the above: Chat Completions chunks as some server really sends them. */
  chunks?: Iterable<object> | AsyncIterable<object>;
}

export interface SeenMessage {
  role: "user" | "assistant" | "tool";
  text: string;
  callIds?: string[];
  callId?: string;
  /** Base64. */
  images?: string[];
}

/** A request, in one form for all three APIs. `body` is what came over the wire. */
export interface SeenRequest {
  body;
  headers;
  url: string;
  system: string;
  tools: string[];
  messages: SeenMessage[];
}

export type Step = Reply | ((request: SeenRequest) => Reply | Promise<Reply>);

export const say = (text: string, more: Reply = {}): Reply => ({ text, ...more });
export const callTool = (name: string, input: unknown, more: Reply = {}): Reply => ({
  calls: [{ name, input }],
  ...more,
});
export const callTools = (...calls: [string, unknown][]): Reply => ({
  calls: calls.map(([name, input]) => ({ name, input })),
});
export const refuse = (status: number, message: string): Reply => ({ refusal: { status, message } });

/** Holds a reply open until the test calls `open`. */
export function gate() {
  let open;
  const until = new Promise((resolve) => (open = resolve));
  return { until, open };
}

/** Scripts the conversation and the summaries apart: a side request is the one that offers no tools. */
export function withSummaries(summary: Step, steps: Step[] | Step): Step {
  const left = Array.isArray(steps) ? [...steps] : undefined;
  return (request) => {
    const step = request.tools.length ? (left ? left.shift() : steps) : summary;
    assert.ok(step, "a request is past the end of the script");
    return typeof step === "function" ? step(request) : (step as Reply);
  };
}

export const never = new Promise(() => undefined);

export function agentNameIn({ system }: SeenRequest) {
  return /You are the agent "([^"]+)"/.exec(system)?.[1] ?? "main";
}

/** A script for each agent by its name, and `main` for the user's own session. `aside` answers requests with no tools. */
export function byAgent(scripts: Record<string, Step[] | Step>): Step {
  return (request) => {
    const name = request.tools.length ? agentNameIn(request) : "aside";
    const script = scripts[name] ?? scripts["*"];
    const step = Array.isArray(script) ? script.shift() : script;
    assert.ok(step, `a request of ${name} is past the end of its script: ${request.messages.at(-1).text}`);
    return typeof step === "function" ? step(request) : step;
  };
}

export const delegate = (name, more = {}) => [
  "Agent",
  { name, description: `Part ${name}`, prompt: `Do ${name}.`, ...more },
];
export const inBackground = (name, more = {}) => delegate(name, { run_in_background: true, ...more });
