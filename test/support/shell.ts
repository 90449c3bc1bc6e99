// A session whose agent makes one call in each turn, for tests that go by each result.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { callTool, connect, say } from "./tiller";
import { createWorld, type WorldOptions } from "./world";

export const idIn = (result: string) => /^bash_id: (\w+)$/m.exec(result)?.[1] ?? assert.fail(`No id in: ${result}`);

export async function startShell({ session = {}, door = undefined, ...options }: WorldOptions & object = {}) {
  const planned = [];
  const world = await createWorld({ ...options, model: () => planned.shift() ?? say("Done.") });
  return { ...world, planned, ...(await shellIn(world, planned, session, door)) };
}

/** With a `sessionId`, this takes up a session that exists. */
export async function shellIn(world, planned, params, door = undefined) {
  const client = await connect(world, door);

  async function take(sessionId: string) {
    await client.request("session/subscribe", { sessionId });
    /** Starts the call, and returns the function that waits for its turn's end and gives its result. */
    async function begin(name: string, input: object) {
      planned.push(callTool(name, input));
      const { turnId } = await client.request("turn/start", { sessionId, text: "go" });
      return async (): Promise<string> => {
        await client.nextEvent("turn.ended", (event) => event.turnId === turnId);
        return client.events.findLast((event) => event.type === "tool.finished" && event.sessionId === sessionId)
          .output;
      };
    }
    const call = async (name: string, input: object) => (await begin(name, input))();
    /** Gives the call's approval and its result. */
    async function answering(decision: "allow" | "deny", name: string, input: object) {
      const result = await begin(name, input);
      return { ...(await client.answer(decision)), result: await result() };
    }
    return {
      sessionId,
      begin,
      call,
      answering,
      sh: (command: string, more = {}) => call("Bash", { command, ...more }),
      type: (bash_id: string, text: string) => call("BashInput", { bash_id, text }),
      state: async () => (await client.request("session/get", { sessionId })).state,
      setMode: (permissionMode) => client.request("session/update", { sessionId, permissionMode }),
    };
  }

  const create = { cwd: world.project, permissionMode: "bypassPermissions", ...params };
  const { sessionId } = params.sessionId ? params : await client.request("session/create", create);
  return {
    ...client,
    ...(await take(sessionId)),
    take,
    /** Whether the text is in the store, or in anything that the model or a client was sent. */
    hasLeaked: (text: string) =>
      [
        JSON.stringify([world.model.requests, client.events, client.deltas]),
        ...readdirSync(world.home).flatMap((name) =>
          name.startsWith("tiller.db") ? readFileSync(join(world.home, name), "latin1") : [],
        ),
      ].some((stored) => stored.includes(text)),
  };
}
