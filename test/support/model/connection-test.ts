import { callTool, say, type Reply, type SeenRequest } from "./script";

/** Answers both requests of the connection test as a capable model would. */
export function passConnectionTest({ tools, messages }: SeenRequest): Reply {
  const last = messages.at(-1);
  return last.role === "tool" ? say(last.text) : callTool(tools[0], { door: "front" });
}
