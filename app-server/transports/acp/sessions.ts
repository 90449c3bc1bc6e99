import type * as acp from "@agentclientprotocol/sdk";
import type { Client } from "../../../shared/client/client";
import { followBackgroundWork, runTurn, type TurnWatch } from "../../../shared/client/run-turn";
import { type ErrorKind, TillerError } from "../../../shared/protocol/errors";
import type { PermissionMode } from "../../../shared/protocol/permissions";
import type { SessionState } from "../../../shared/protocol/session";
import { foldersOf } from "../../../shared/state/session";
import { within } from "../../platform/environment/paths";
import type { EditorConnection } from "./connection";
import { answerOf, mcpServersOf, promptOf } from "./from-editor";
import type { NewSession, OpenSession, Prompt } from "./requests";
import {
  chunkOf,
  commandsUpdateOf,
  modesOf,
  permissionRequestOf,
  replayUpdatesOf,
  sessionInfoUpdatesOf,
  updatesOf,
} from "./to-editor";

/** ACP has a stop reason of its own for these failures. */
const STOP_REASONS: Partial<Record<ErrorKind, acp.StopReason>> = {
  outputLimit: "max_tokens",
  modelDeclined: "refusal",
};

/** The sessions that one editor has open. */
export class EditorSessions {
  private readonly folders = new Map<string, string[]>();
  private readonly prompts = new Map<string, { stop: AbortController; answer: Promise<acp.PromptResponse> }>();
  /** Between prompts, each session's background work is followed. Its function here stops that. */
  private readonly stopFollowing = new Map<string, () => Promise<unknown>>();

  constructor(
    private readonly client: Client,
    private readonly editor: EditorConnection,
  ) {}

  /** Returns the last opened session whose folders contain the path. */
  sessionContaining(path: string): string | undefined {
    return [...this.folders].findLast(([, all]) => all.some((folder) => within(folder, path)))?.[0];
  }

  async create(params: NewSession): Promise<acp.NewSessionResponse> {
    const { sessionId } = await this.client.request("session/create", { cwd: params.cwd, interactive: true });
    return { sessionId, ...(await this.resume({ ...params, sessionId })) };
  }

  async load(params: OpenSession): Promise<acp.LoadSessionResponse> {
    const { sessionId } = params;
    const { seq, workDir } = await this.stateOf(sessionId);
    const pages = [];
    for (let beforeSeq = seq + 1; beforeSeq > 1;) {
      const { events } = await this.client.request("session/events", { sessionId, beforeSeq, limit: 1000 });
      pages.unshift(events);
      beforeSeq = events[0]?.seq ?? 1;
    }
    for (const update of pages.flat().flatMap((event) => replayUpdatesOf(event, workDir)))
      await this.editor.sendUpdate({ sessionId, update });
    return this.resume(params);
  }

  async resume(params: OpenSession): Promise<acp.ResumeSessionResponse> {
    const { sessionId, mcpServers, additionalDirectories: roots } = params;
    if (roots.length) await this.client.request("session/update", { sessionId, roots });
    // An empty list matters only if the session is open already, where it removes the servers that were given before.
    if (mcpServers.length || this.folders.has(sessionId))
      await this.client.request("session/equip", { sessionId, mcpServers: mcpServersOf(mcpServers) });
    const state = await this.stateOf(sessionId);
    this.folders.set(sessionId, foldersOf(state));
    const { items } = await this.client.request("command/list", { cwd: state.cwd, roots: state.roots });
    // An editor ignores updates that arrive before the response with the session's id, so this one is delayed.
    setTimeout(() => send(this.editor, sessionId, commandsUpdateOf(items)));
    return { modes: modesOf(state.permissionMode) };
  }

  async list({ cwd, cursor }: acp.ListSessionsRequest): Promise<acp.ListSessionsResponse> {
    const page = await this.client.request("session/list", { cwd: cwd ?? undefined, cursor: cursor ?? undefined });
    const sessions = page.items.map(({ sessionId, cwd, title, activeAt }) => {
      return { sessionId, cwd, title: title || null, updatedAt: new Date(activeAt).toISOString() };
    });
    return { sessions, nextCursor: page.nextCursor };
  }

  setMode({ sessionId, modeId }: acp.SetSessionModeRequest): Promise<acp.SetSessionModeResponse> {
    return this.client.request("session/update", { sessionId, permissionMode: modeId as PermissionMode });
  }

  cancel(sessionId: string): void {
    this.prompts.get(sessionId)?.stop.abort();
  }

  async prompt(params: Prompt): Promise<acp.PromptResponse> {
    const { sessionId } = params;
    const previous = this.prompts.get(sessionId);
    if (previous && !previous.stop.signal.aborted)
      throw new TillerError("turnRunning", "The last prompt is still running. Wait for it, or cancel it.");
    const stop = new AbortController();
    // An editor may send a prompt right after a cancel, while the cancelled turn is still ending.
    const answer = Promise.allSettled([previous?.answer]).then(() => this.takeTurn(params, stop.signal));
    this.prompts.set(sessionId, { stop, answer });
    try {
      return await answer;
    } finally {
      if (this.prompts.get(sessionId)?.stop === stop) this.prompts.delete(sessionId);
    }
  }

  private async takeTurn({ sessionId, prompt }: Prompt, signal: AbortSignal): Promise<acp.PromptResponse> {
    await this.stopFollowing.get(sessionId)?.();
    const watch = watchOf(this.client, this.editor, await this.stateOf(sessionId), signal);
    const { status, error } = await runTurn(this.client, {
      ...watch,
      ...promptOf(prompt),
      signal,
      untilSettled: true,
    });
    for (const update of sessionInfoUpdatesOf(await this.stateOf(sessionId))) send(this.editor, sessionId, update);

    // A background command that ends can start a turn without a prompt, and the editor must see that turn too.
    const leave = new AbortController();
    const following = followBackgroundWork(this.client, { ...watch, leave: leave.signal }).catch(() => undefined);
    this.stopFollowing.set(sessionId, () => {
      leave.abort();
      return following;
    });
    const stopReason = error && STOP_REASONS[error.kind];
    if (stopReason && !signal.aborted) return { stopReason };
    if (error && !signal.aborted) throw new TillerError(error.kind, error.message);
    return { stopReason: status === "completed" && !signal.aborted ? "end_turn" : "cancelled" };
  }

  private async stateOf(sessionId: string): Promise<SessionState> {
    return (await this.client.request("session/get", { sessionId })).state;
  }
}

function watchOf(client: Client, editor: EditorConnection, state: SessionState, cancel: AbortSignal): TurnWatch {
  const { sessionId, workDir, cwd, roots } = state;
  return {
    sessionId,
    onText: (text, kind) => send(editor, sessionId, chunkOf(kind, text)),
    onEvent: (event) => updatesOf(event, workDir).forEach((update) => send(editor, sessionId, update)),
    async approve(approval) {
      if (approval.questions)
        return { decision: "deny", note: "This editor cannot show questions. Ask in your reply instead." };
      const offersAuto = Boolean(approval.plan) && (await client.request("session/defaults", { cwd, roots })).isTrusted;
      const request = permissionRequestOf(sessionId, approval, workDir, offersAuto);
      const optionId = await editor.requestPermission(request).catch(() => undefined);
      return cancel.aborted ? undefined : answerOf(optionId);
    },
  };
}

/** A failed send is ignored. It means that the editor has gone, which closes the connection and interrupts the turn. */
function send(editor: EditorConnection, sessionId: string, update: acp.SessionUpdate): void {
  editor.sendUpdate({ sessionId, update }).catch(() => undefined);
}
