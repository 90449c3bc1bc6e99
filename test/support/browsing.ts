import { EventEmitter, once } from "node:events";
import { callTool, connect, say } from "./tiller";
import { createWorld, type WorldOptions } from "./world";

export const SERVER = `require("http")
  .createServer((_, response) => response.setHeader("content-type", "text/html").end(process.argv[3]))
  .listen(+process.argv[2], "127.0.0.1", function () { console.log("Listening on", this.address().port); });
`;

/** A server whose chats are driven one call at a time, as a model does that reads each result. */
export async function startBrowsing(options: WorldOptions = {}) {
  const waiting = new Map<string, object>();
  const results = new EventEmitter();
  const world = await createWorld({
    ...options,
    model({ messages, tools }) {
      const last = messages.findLast(({ role, text }) => role === "tool" || /Step \d+\./.test(text));
      const step = /Step \d+\./.exec(messages.findLast(({ text }) => /Step \d+\./.test(text))?.text ?? "")?.[0];
      const reply = tools.length && waiting.get(step);
      if (reply) waiting.delete(step);
      else if (tools.length && last?.role === "tool") results.emit(step, last);
      return reply || say("Done.");
    },
  });
  const app = { ...world, ...(await connect(world)) };
  await app.request("folder/trust", { cwd: app.project, trusted: true });
  let steps = 0;

  async function openChat(permissionMode = "default") {
    const chat = await app.openSession({ permissionMode });
    /** Each call is a turn of its own. */
    async function call(name: string, input: object) {
      const step = `Step ${++steps}.`;
      waiting.set(step, callTool(name, input));
      const [[result]] = await Promise.all([once(results, step), chat.run(step)]);
      return result;
    }
    const browse = async (action: string, more = {}): Promise<string> =>
      (await call("Browser", { action, ...more })).text;
    return {
      ...chat,
      call,
      browse,
      open: (url: string, more = {}) => browse("open", { url, ...more }),
      cards: () =>
        app.events
          .filter(({ type, sessionId }) => type === "approval.requested" && sessionId === chat.sessionId)
          .map(({ subject }) => subject),
      /** Starts `server.cjs`, and returns its port. */
      async serve(port: number, page: string) {
        const command = `node server.cjs ${port} '${page}' > port-${steps + 1} & until [ -s port-${steps + 1} ]; do sleep 0.05; done; cat port-${steps + 1}`;
        return Number(/Listening on (\d+)/.exec((await call("Bash", { command })).text)[1]);
      },
    };
  }
  return { ...app, openChat };
}

/** The ref of the first element whose line has this text. */
export function refOf(page: string, text: string) {
  return /\[ref=(\w+)\]/.exec(page.split("\n").find((line) => line.includes(text) && line.includes("[ref=")))[1];
}
