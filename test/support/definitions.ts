import { startAgents } from "./agents";

export const agent = (name = "general-purpose") => ({ kind: "agent", name });
export const node = (id, targetRef = agent(), more = {}) => ({ id, targetRef, ...more });
export const graph = (name, nodes, edges?) => ({ kind: "graph", name, nodes, edges });

/** A node's script goes by its id. Its second round is `ID-2`. */
export async function startStudio(scripts = {}, options = {}) {
  const app = await startAgents(scripts, options);
  const inProject = (method, params = {}) => app.request(method, { cwd: app.project, ...params });
  return {
    ...app,
    inProject,
    save: async (definition, more = {}) => (await inProject("definition/save", { definition, ...more })).entry,
    entry: async (name) => (await inProject("definition/list")).items.find((one) => one.name === name),
    report: async (sessionId = app.sessionId) => (await app.request("run/get", { sessionId })).run,
  };
}
