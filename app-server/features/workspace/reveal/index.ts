// `/reveal` lets one chat's model see the secrets in a file unmasked.

import type { revealMethods } from "../../../../shared/features/reveal/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import type { AgentHooks } from "../../../core/agent/step";
import { pathInWorktree } from "../../../core/approvals/special-paths";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import { requireWritable } from "../../../core/sessions/guards";
import { displayPath } from "../../../platform/environment/paths";

const USAGE =
  "Name a file, as in `/reveal .env`. This chat's model then sees its secrets, and they are stored with the chat.";

export function reveal(services: Services): Feature<keyof typeof revealMethods> {
  return {
    name: "reveal",
    methods: {
      routes: ["file/reveal"],
      table: async () => (await import("../../../../shared/features/reveal/protocol")).revealMethods,
      handlers: () => ({
        "file/reveal": async ({ sessionId, path }) => ({
          path: await revealFile(services, await services.log.state(sessionId), path),
        }),
      }),
    },
    hooks,
  };
}

const hooks: AgentHooks = {
  commands: () => [
    {
      name: "reveal",
      description: "Let this chat's model see the secrets in a file",
      argumentHint: "FILE",
      async run({ services, state }, args) {
        const path = args
          .trim()
          .replace(/^@/, "")
          .replace(/^(["'`])(.*)\1$/, "$2");
        if (!path) return USAGE;
        await revealFile(services, state, path);
        return "Other chats, and the agents that work for this one, still see masks.";
      },
    },
  ],
};

async function revealFile(services: Services, state: SessionState, given: string): Promise<string> {
  const { log, environment } = services;
  requireWritable(services, state);
  const own = await environment.resolve({ from: state.cwd, path: given });
  const inWorktree = pathInWorktree(own.path, state);
  const places = inWorktree ? [own, await environment.resolve({ from: inWorktree, path: inWorktree })] : [own];
  const paths = places.flatMap(({ path, kind }) => (kind === "file" ? path : []));
  const name = displayPath(state.cwd, own.path);
  if (!paths.length) throw new TillerError("notFound", `${name} is not a file. Name one file to reveal.`);
  await log.append(state.sessionId, ({ revealed = [] }) =>
    paths.every((path) => revealed.includes(path))
      ? []
      : [
          { type: "file.revealed", name, paths },
          { type: "notice.added", text: `The secrets in ${name} are no longer masked in this chat.` },
        ],
  );
  return own.path;
}
