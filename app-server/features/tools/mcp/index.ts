// Tools from MCP servers. The SDK is loaded only when a folder has one.

import type { mcpMethods } from "../../../../shared/features/mcp/protocol";
import { foldersOf, rootOf } from "../../../../shared/state/session";
import { asMarkdownText, count } from "../../../../shared/state/wording";
import { showNotice, type AgentHooks } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import { workspaceAt } from "../../../platform/environment/paths";
import { McpServers } from "./servers";

export function mcp(services: Services, variables: () => Promise<NodeJS.ProcessEnv>): Feature<keyof typeof mcpMethods> {
  const servers = new McpServers(services, variables);
  const { environment } = services;

  const hooks: AgentHooks = {
    async toolset(step) {
      const all = await servers.of(foldersOf(step.state), rootOf(step.state));
      const stopped = new Promise((resolve) => {
        if (all.length) step.signal.addEventListener("abort", resolve, { once: true });
      });
      await Promise.race([Promise.all(all.map((server) => server.startWithTimeout())), stopped]);
      step.signal.throwIfAborted();
      for (const { name, problem } of all.map((server) => server.status())) {
        if (problem) await showNotice(step, `MCP server "${name}": ${problem}`);
      }
      return all.length ? { tools: (await import("./tools")).toolsOf(all) } : {};
    },

    commands: () => [
      {
        name: "mcp",
        description: "Show the MCP servers and their status",
        async run({ state }) {
          const all = (await servers.of(foldersOf(state), state.sessionId)).map((server) => server.status());
          const lines = all.map(
            ({ name, status, tools, problem = "" }) =>
              `- **${asMarkdownText(name)}**: ${status}, ${count(tools.length, "tool")}. ${asMarkdownText(problem)}`,
          );
          return lines.join("\n") || "No MCP server is set up. Add one under `mcpServers` in your settings.";
        },
      },
    ],
  };

  return {
    name: "mcp",
    methods: {
      routes: ["mcp/*"],
      table: async () => (await import("../../../../shared/features/mcp/protocol")).mcpMethods,
      handlers: () => ({
        async "mcp/list"(workspace, peer) {
          peer.hold(
            "mcp",
            servers.onChange(() => void peer.notify("mcp/changed", {}).catch(() => undefined)),
          );
          const roots = await workspaceAt(environment, workspace);
          return {
            items: (await servers.of(roots)).map((server) => server.status()),
            problems: (await import("./declarations")).mistakesIn(await services.workspaces.layers(environment, roots)),
          };
        },
        "mcp/add": async ({ name, server }) => (await import("./declarations")).addServer(services, name, server),
        async "mcp/restart"({ name, ...workspace }) {
          await (await servers.named(await workspaceAt(environment, workspace), name)).restart();
          return {};
        },
        "mcp/login": async ({ name, ...workspace }) =>
          (await servers.named(await workspaceAt(environment, workspace), name)).logIn(),
      }),
    },
    // An MCP server runs on this process's own host, or is reached from it, which a tenant may not do.
    hooks: services.cluster?.isTenant ? undefined : hooks,
    close: () => servers.close(),
  };
}
