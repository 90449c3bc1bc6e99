// The Language Server Protocol with one running server. The server may crash, hang or flood, and each of those ends it.

import { EventEmitter, once } from "node:events";
import { basename } from "node:path";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import {
  createMessageConnection,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
  type MessageConnection,
} from "vscode-jsonrpc/node";
import * as z from "zod";
import type { Launched } from "../launch";
import type { TextDocument } from "./calls";
import type { DiskChange } from "./disk-changes";
import { languageIdOf, type LanguageName } from "./languages";
import type { Program } from "./programs";

/** No answer is this long, and a server says little between two queries. */
const MAX_BYTES_PER_QUERY = 32 * 1024 * 1024;
const MAX_MESSAGES_PER_QUERY = 20_000;
export const FLOODED = "sent far more than it was asked for";
/** The protocol's codes for a request that a change has overtaken, which is then sent again. */
const OVERTAKEN = [-32801, -32802];
const RETRY_MS = 100;
const FILE_EVENTS: Record<DiskChange["kind"], number> = { created: 1, changed: 2, deleted: 3 };

const Published = z.object({ uri: z.string(), version: z.number().nullish(), diagnostics: z.array(z.unknown()) });
const SettingsRequest = z.object({ items: z.array(z.object({ section: z.string().nullish() })) });

export function uriOf(path: string): string {
  return pathToFileURL(path).href;
}

/** Undefined for what is not a file, such as the inside of an archive. */
export function pathOf(uri: string): string | undefined {
  return uri.startsWith("file:") ? fileURLToPath(uri).replace(/^[a-z]:/, (drive) => drive.toUpperCase()) : undefined;
}

export class Connection {
  /** Aborts, with the reason, once the server can no longer be used. */
  readonly ended: AbortSignal;
  private readonly ending = new AbortController();
  private readonly rpc: MessageConnection;
  private readonly open = new Map<string, { text: string; version: number; diagnostics?: unknown[] }>();
  private readonly arrivals = new EventEmitter().setMaxListeners(0);
  private lastVersion = 0;
  private received = { bytes: 0, messages: 0 };
  /** Only rust-analyzer says so. Until it has loaded the project, it answers as if there were none. */
  private isLoading: boolean;

  constructor(
    child: Launched,
    readonly language: LanguageName,
    private readonly program: Program,
  ) {
    this.ended = this.ending.signal;
    this.isLoading = language === "rust";
    const output = child.output[0] as Readable;
    const reader = new StreamMessageReader(output);
    // Its timer for a message that is cut short would keep the process alive.
    reader.partialMessageTimeout = 0;
    this.rpc = createMessageConnection(reader, new StreamMessageWriter(child.input as Writable));
    output.on("data", (bytes: Buffer) => this.count(bytes));
    this.ended.addEventListener("abort", () => output.pause());
    this.rpc.onError(() => this.end("sent what is not the Language Server Protocol"));
    this.rpc.onRequest((method, params) => this.answer(method, params));
    this.rpc.onNotification((method, params) => this.hear(method, params));
    this.rpc.listen();
    void child.exited.then((how) =>
      this.end(`ended unexpectedly${how.kind === "exit" ? `, with code ${how.code}` : ""}`),
    );
  }

  /** `reason` completes a sentence about the server. */
  end(reason: string): void {
    this.ending.abort(new Error(reason));
    this.rpc.dispose();
  }

  async initialize(root: string): Promise<void> {
    await this.request("initialize", {
      // In a sandbox, Tiller's process has no number that the server could watch. It ends when its input closes.
      processId: null,
      rootUri: uriOf(root),
      workspaceFolders: [{ uri: uriOf(root), name: basename(root) }],
      initializationOptions: this.program.initializationOptions,
      capabilities: {
        workspace: {
          configuration: true,
          didChangeWatchedFiles: { dynamicRegistration: true },
          workspaceEdit: { documentChanges: true },
        },
        textDocument: {
          documentSymbol: { hierarchicalDocumentSymbolSupport: true },
          diagnostic: { dynamicRegistration: true },
          // TypeScript's server is asked for its errors, and would otherwise check every open file a second time.
          ...(this.language !== "typescript" && { publishDiagnostics: { versionSupport: true } }),
        },
        experimental: { serverStatusNotification: true },
      },
    });
    this.notify("initialized", {});
    // Pyright reads its settings only once it is told that they have changed.
    if (this.program.settings) this.notify("workspace/didChangeConfiguration", { settings: null });
  }

  /** Closes every other document, so that the server reads those from the disk. */
  async show(documents: TextDocument[], changes: DiskChange[]): Promise<void> {
    this.received = { bytes: 0, messages: 0 };
    const wanted = new Set(documents.map(({ path }) => path));
    for (const path of [...this.open.keys()].filter((one) => !wanted.has(one))) {
      this.open.delete(path);
      this.notify("textDocument/didClose", { textDocument: { uri: uriOf(path) } });
    }
    const events = changes.map(({ path, kind }) => ({ uri: uriOf(path), type: FILE_EVENTS[kind] }));
    if (events.length) this.notify("workspace/didChangeWatchedFiles", { changes: events });
    for (const { path, text } of documents) if (this.open.get(path)?.text !== text) this.send(path, text);
    while (this.isLoading) await this.nextArrival();
  }

  /** For a server that cannot be asked. A new version makes it publish, and tells its answer from an earlier one. */
  async publishedDiagnostics(path: string): Promise<unknown[]> {
    this.send(path, this.open.get(path)?.text ?? "");
    for (;;) {
      const diagnostics = this.open.get(path)?.diagnostics;
      if (diagnostics) return diagnostics;
      await this.nextArrival();
    }
  }

  async request(method: string, params: object): Promise<unknown> {
    for (;;) {
      try {
        this.ended.throwIfAborted();
        return await this.rpc.sendRequest(method, params);
      } catch (error) {
        if (error instanceof ResponseError && OVERTAKEN.includes(error.code)) await sleep(RETRY_MS);
        else throw this.ended.aborted ? this.ended.reason : error;
      }
    }
  }

  private send(path: string, text: string): void {
    const isOpen = this.open.has(path);
    const version = ++this.lastVersion;
    this.open.set(path, { text, version });
    const textDocument = { uri: uriOf(path), version };
    if (isOpen) {
      // Without these two, clangd publishes nothing for a file whose own text is the same.
      const forClangd = this.language === "c" && { wantDiagnostics: true, forceRebuild: true };
      this.notify("textDocument/didChange", { textDocument, contentChanges: [{ text }], ...forClangd });
    } else {
      const languageId = languageIdOf(this.language, path);
      this.notify("textDocument/didOpen", { textDocument: { ...textDocument, languageId, text } });
    }
  }

  private notify(method: string, params: object): void {
    this.ended.throwIfAborted();
    this.rpc.sendNotification(method, params).catch(() => this.end("stopped reading its input"));
  }

  private async nextArrival(): Promise<void> {
    await once(this.arrivals, "arrival", { signal: this.ended }).catch(() => this.ended.throwIfAborted());
  }

  /** Whatever else a server asks for, such as an edit, is acknowledged and not done. */
  private answer(method: string, params: unknown): unknown {
    if (method === "workspace/applyEdit") return { applied: false };
    if (method !== "workspace/configuration") return null;
    const { settings = {}, initializationOptions = null } = this.program;
    const isOwnSection = (section: string): boolean => ["gopls", "rust-analyzer"].includes(section);
    return SettingsRequest.parse(params).items.map(({ section }) =>
      isOwnSection(section ?? "") ? initializationOptions : (settings[section ?? ""] ?? null),
    );
  }

  private hear(method: string, params: unknown): void {
    if (method === "experimental/serverStatus") this.isLoading = !(params as { quiescent?: boolean }).quiescent;
    if (method === "textDocument/publishDiagnostics") {
      const { uri = "", version, diagnostics } = Published.safeParse(params).data ?? {};
      const document = this.open.get(pathOf(uri) ?? "");
      if (document && (version ?? document.version) === document.version) document.diagnostics = diagnostics;
    }
    this.arrivals.emit("arrival");
  }

  /** Messages are counted as they arrive, because a long queue of them would take Tiller's process seconds to work off. */
  private count(bytes: Buffer): void {
    this.received.bytes += bytes.length;
    this.received.messages += bytes.toString("latin1").split("\r\n\r\n").length - 1;
    if (this.received.bytes > MAX_BYTES_PER_QUERY || this.received.messages > MAX_MESSAGES_PER_QUERY) this.end(FLOODED);
  }
}
