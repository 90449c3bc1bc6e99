import { agentNameIn, byAgent, startTiller } from "./tiller";

/** A session in which nothing asks, with a script for each agent. */
export async function startAgents(scripts, { session = {}, ...options } = {}) {
  const app = await startTiller({ ...options, model: byAgent(scripts) });
  const opened = await app.openSession({ permissionMode: "bypassPermissions", ...session });
  const { sessionId } = opened;
  const requestsOf = (name) =>
    app.model.requests.filter((request) => request.tools.length && agentNameIn(request) === name);
  const tasks = async () => (await app.request("task/list", { sessionId })).items;
  return {
    ...{ ...app, ...opened, requestsOf, tasks },
    task: async (name) => (await tasks()).find((task) => task.name === name),
    /** All that an agent's last request said. */
    toldTo: (name) =>
      requestsOf(name)
        .at(-1)
        .messages.map(({ text }) => text)
        .join("\n"),
    ended: () => app.nextOfAnyType(({ type }) => type === "turn.ended"),
    setGoal: (terms) => app.request("goal/set", { sessionId, objective: "Make it pass.", ...terms }),
    goal: async () => (await app.request("goal/get", { sessionId })).goal,
    /** The goal, once it is no longer pursued and its turn is over. */
    async goalEnd() {
      const { seq } = await app.nextOfAnyType(
        ({ type, changes }) => type === "goal.updated" && changes.status && changes.status !== "active",
      );
      await app.nextOfAnyType((event) => event.type === "turn.ended" && event.seq > seq);
      return (await app.request("goal/get", { sessionId })).goal;
    },
  };
}
