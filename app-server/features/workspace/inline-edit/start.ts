import { dirname } from "node:path";
import type { SessionAgent } from "../../../../shared/protocol/agent";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Params } from "../../../../shared/protocol/methods";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { createSession, realRoots, type CreateWorktree } from "../../../core/sessions/create";
import { within } from "../../../platform/environment/paths";
import instructions from "./prompt.md";

const AGENT: SessionAgent = {
  name: "Inline edit",
  instructions,
  tools: ["Read", "Glob", "Grep", "LookUp", "ReadOutput", "Edit", "Write", "apply_patch"],
  maxIterations: 12,
};

export function startHandler(
  services: Services,
  createWorktree: CreateWorktree,
  startTurn: Handlers["turn/start"],
): Handlers["inlineEdit/start"] {
  const { environment, log } = services;

  async function create({ cwd, roots = [], model }: Params<"inlineEdit/start">, file: string): Promise<string> {
    const folders = (await realRoots(environment, cwd ? [cwd, ...roots] : [])) ?? [];
    // Edits need no approval only within the session's folders, and the user may have opened any file.
    const place = folders.some((folder) => within(folder, file) !== undefined)
      ? { cwd, roots }
      : { cwd: dirname(file) };
    const options = { model, agent: AGENT, metadata: { file }, permissionMode: "acceptEdits" } as const;
    return (await createSession(services, createWorktree, { ...place, ...options }, "inlineEdit")).sessionId;
  }

  return async (params, peer) => {
    const { path, selection, text } = params;
    const { path: file, kind } = await environment.resolve({ from: params.cwd ?? dirname(path), path });
    if (kind !== "file") throw new TillerError("notFound", `${path} is not a file on the disk. Save it first.`);
    const earlier = params.sessionId === undefined ? undefined : await log.state(params.sessionId);
    if (earlier && (earlier.kind !== "inlineEdit" || earlier.metadata.file !== file))
      throw new TillerError("invalidParams", "That session is not an inline edit of this file.");
    const sessionId = earlier?.sessionId ?? (await create(params, file));
    const attachments = [{ path: file }, { path: file, selection }];
    const { turnId } = await startTurn({ sessionId, text, attachments }, peer);
    return { sessionId, turnId };
  };
}
