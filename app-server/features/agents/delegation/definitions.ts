import { basename, join, parse } from "node:path";
import type { AgentDefinition } from "../../../../shared/protocol/agent";
import { messageOf } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Services } from "../../../core/services";
import type { Environment } from "../../../platform/environment/environment";
import {
  configDirectoriesOf,
  markdownFilesIn,
  requireInsideProject,
} from "../../../platform/settings/config-directories";
import { BUILT_IN_AGENTS } from "./built-in";

export interface Definitions {
  items: (AgentDefinition & { source: string })[];
  /** A message for each file that did not load, and for each warning about a file that did. */
  problems: string[];
  unreadable: { path: string; message: string }[];
  /** The warnings about each file, by its path. */
  warnings: Map<string, string[]>;
}

/**
 * Loads the agents that a client has added to the session `rootId`, then the projects', the user's and the built-in
 * ones. Of two agents with the same name, the first wins.
 */
export async function loadDefinitions(
  services: Services,
  environment: Environment,
  roots: string[],
  rootId = "",
): Promise<Definitions> {
  const { home, files, workspaces, clientTools } = services;
  const all = (clientTools.of(rootId)?.agents ?? []).map((agent) => ({ ...agent, source: "code" }));
  const warnings: Definitions["warnings"] = new Map();
  const unreadable: Definitions["unreadable"] = [];
  /**
   * The names of the files that failed to load. No other agent may take such a name, as it could have rights that the
   * broken one was meant to lack.
   */
  const broken = new Set<string>();
  for (const directory of configDirectoriesOf(home, await workspaces.folders(environment, roots))) {
    for (const names of await markdownFilesIn(environment, join(directory.path, "agents"))) {
      const source = join(directory.path, "agents", ...names);
      if (/^readme\.md$/i.test(basename(source))) continue;
      try {
        await requireInsideProject(environment, source, directory);
        const parsed = await files.read(environment, source, async (_, text) =>
          (await import("./parse")).parseAgent(source, text),
        );
        if (parsed && !broken.has(parsed.agent.name.toLowerCase())) all.push({ ...parsed.agent, source });
        if (parsed) warnings.set(source, parsed.warnings);
      } catch (error) {
        warnings.set(source, []);
        unreadable.push({ path: source, message: messageOf(error) });
        broken.add(parse(source).name.toLowerCase());
      }
    }
  }
  all.push(
    ...BUILT_IN_AGENTS.filter(({ name }) => !broken.has(name)).map((agent) => ({ ...agent, source: "built in" })),
  );
  const items = all.filter((agent) => findNamed(all, agent.name) === agent);
  const known = {
    agents: [...items.map(({ name }) => name), ...broken],
    clientTools: clientTools.all().flatMap(({ tools = [] }) => tools.map(({ name }) => name)),
  };
  for (const agent of items.filter(({ source }) => warnings.has(source))) {
    const { modelWarningOf, warningsOf } = await import("./warnings");
    const ofModel = (agent.model && (await modelWarningOf(services, agent.model))) || [];
    warnings.set(agent.source, [warnings.get(agent.source) ?? [], warningsOf(agent, known), ofModel].flat());
  }
  const problems = [...warnings].flatMap(
    ([source, all]) =>
      unreadable.find(({ path }) => path === source)?.message ?? all.map((warning) => `${source}: ${warning}`),
  );
  return { items, problems, unreadable, warnings };
}

export function findNamed<T extends { name: string }>(all: T[], wanted: string): T | undefined {
  return all.find(({ name }) => name.toLowerCase() === wanted.trim().toLowerCase());
}

/** Keeps the agents that every session of `chain` allows. `chain` is a session followed by its ancestors. */
export function allowedAgentsOf<T extends { name: string }>(all: T[], chain: SessionState[]): T[] {
  const lists = chain.flatMap(({ agent }) => (agent?.allowedAgents ? [agent.allowedAgents] : []));
  return all.filter(({ name }) =>
    lists.every((list) => list.some((allowed) => allowed.toLowerCase() === name.toLowerCase())),
  );
}
