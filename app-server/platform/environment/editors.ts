import { setTimeout as sleep } from "node:timers/promises";
import type { EditorParams, EditorRequest, EditorResult } from "../../../shared/protocol/editor";
import type { EditorModelRequest } from "../../../shared/protocol/editor-models";

/** Resolves with undefined if the editor has disconnected. */
export type AskEditor = (
  request: EditorRequest | EditorModelRequest | "tool/call",
  params: unknown,
) => Promise<unknown>;

export interface EditorCall<R extends EditorRequest> {
  request: R;
  params: EditorParams<R>;
  /** Omit it to ask every editor. */
  editorId?: number;
}

export type EditorAnswers<R extends EditorRequest> = { editorId: number; result: EditorResult<R> }[];

/** A frozen window must not hold up every session. Other requests get longer, because a language server may be slow. */
const TIMEOUT_MS: Partial<Record<EditorRequest, number>> = {
  "editor/read": 5000,
  "editor/unsaved": 5000,
  "editor/diagnostics": 5000,
};
const LANGUAGE_SERVER_REQUESTS: EditorRequest[] = [
  "editor/diagnostics",
  "editor/lookUp",
  "editor/symbols",
  "editor/rename",
];
const LONG_TIMEOUT_MS = 30_000;

/** The editor windows that are attached to a machine's files. */
export interface AttachedEditors {
  /** Resolves with a function that detaches the editor. */
  attach(ask: AskEditor, languageServers: boolean): Promise<() => void>;
  /** An editor that has gone, or does not answer in time, is left out. */
  ask<R extends EditorRequest>(call: EditorCall<R>): Promise<EditorAnswers<R>>;
}

/** The editors that are connected to this process. */
export class Editors implements AttachedEditors {
  private readonly attached = new Map<number, { ask: AskEditor; languageServers: boolean }>();

  constructor(private lastId = 0) {}

  get isAnyAttached(): boolean {
    return this.attached.size > 0;
  }

  async attach(ask: AskEditor, languageServers: boolean): Promise<() => void> {
    const id = ++this.lastId;
    this.attached.set(id, { ask, languageServers });
    return () => void this.attached.delete(id);
  }

  async ask<R extends EditorRequest>({ request, params, editorId: only }: EditorCall<R>): Promise<EditorAnswers<R>> {
    const asked = [...this.attached].filter(
      ([id, editor]) => id === (only ?? id) && (editor.languageServers || !LANGUAGE_SERVER_REQUESTS.includes(request)),
    );
    const answers = asked.map(async ([editorId, { ask }]) => {
      const late = sleep(TIMEOUT_MS[request] ?? LONG_TIMEOUT_MS, undefined, { ref: false });
      const answer = await Promise.race([ask(request, params), late]);
      if (answer === undefined) return [];
      const { editorRequests } = await import("../../../shared/protocol/editor");
      return [{ editorId, result: editorRequests[request].result.parse(answer) as EditorResult<R> }];
    });
    return (await Promise.all(answers)).flat();
  }
}
