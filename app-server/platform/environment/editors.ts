import { setTimeout as sleep } from "node:timers/promises";
import type { EditorParams, EditorRequest, EditorResult } from "../../../shared/protocol/editor";

/** Resolves with nothing if the editor has gone. */
export type AskEditor = (request: EditorRequest | "tool/call", params: unknown) => Promise<unknown>;

export interface EditorCall<R extends EditorRequest> {
  request: R;
  params: EditorParams<R>;
  /** Omit to ask them all. */
  editorId?: number;
}

export type EditorAnswers<R extends EditorRequest> = { editorId: number; result: EditorResult<R> }[];

/** A window that is frozen must not hold up every session. A language server may need longer than the editor. */
const PATIENCE_MS: Partial<Record<EditorRequest, number>> = { "editor/read": 5000, "editor/diagnostics": 5000 };
const OF_LANGUAGE_SERVERS: EditorRequest[] = ["editor/diagnostics", "editor/lookUp"];
const LONG_PATIENCE_MS = 30_000;

/** The editor windows that are attached to a machine's files. */
export interface AttachedEditors {
  /** Resolves with how to detach. */
  attach(ask: AskEditor, languageServers: boolean): Promise<() => void>;
  hasLanguageServers(): Promise<boolean>;
  /** An editor that has gone, or does not answer in time, is left out. */
  ask<R extends EditorRequest>(call: EditorCall<R>): Promise<EditorAnswers<R>>;
}

/** Those that are connected to this process. */
export class Editors implements AttachedEditors {
  private readonly attached = new Map<number, { ask: AskEditor; languageServers: boolean }>();

  constructor(private lastId = 0) {}

  get isAnyAttached(): boolean {
    return this.attached.size > 0;
  }

  async hasLanguageServers(): Promise<boolean> {
    return [...this.attached.values()].some(({ languageServers }) => languageServers);
  }

  async attach(ask: AskEditor, languageServers: boolean): Promise<() => void> {
    const id = ++this.lastId;
    this.attached.set(id, { ask, languageServers });
    return () => void this.attached.delete(id);
  }

  async ask<R extends EditorRequest>({ request, params, editorId: only }: EditorCall<R>): Promise<EditorAnswers<R>> {
    const asked = [...this.attached].filter(
      ([id, editor]) => id === (only ?? id) && (editor.languageServers || !OF_LANGUAGE_SERVERS.includes(request)),
    );
    const answers = asked.map(async ([editorId, { ask }]) => {
      const late = sleep(PATIENCE_MS[request] ?? LONG_PATIENCE_MS, undefined, { ref: false });
      const answer = await Promise.race([ask(request, params), late]);
      if (answer === undefined) return [];
      const { editorRequests } = await import("../../../shared/protocol/editor");
      return [{ editorId, result: editorRequests[request].result.parse(answer) as EditorResult<R> }];
    });
    return (await Promise.all(answers)).flat();
  }
}
