import { Client, StreamableHTTPClientTransport, UnauthorizedError, type Tool } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { ChildProcess } from "node:child_process";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { StringDecoder } from "node:string_decoder";
import type { McpServerSettings } from "../../../../shared/protocol/client-tools";
import { messageOf } from "../../../../shared/protocol/errors";
import { textHead, textTail } from "../../../../shared/util/truncate";
import { findProgram } from "../../../platform/environment/shell";
import { build } from "../../../platform/installation";
import { hasCode } from "../../../platform/system-error";
import { StoredLogin } from "./stored-login";

export interface Target {
  config: McpServerSettings;
  /** The configuration comes from a client program, so a `${…}` in it is not expanded. */
  isLiteral?: boolean;
  cwd: string;
  home: string;
  fetch: typeof fetch | undefined;
  /** The environment variables that commands get, which include no provider's key. */
  variables: NodeJS.ProcessEnv;
}

interface Listeners {
  onTools(tools: Tool[]): void;
  onWarning(problem: string): void;
  onLost(problem: string): void;
}

/** `npx` may have a download to do. */
const CONNECT_TIMEOUT_MS = 120_000;
const KEPT_CHARACTERS = 500;

export async function connect(
  target: Target,
  signal: AbortSignal,
  listeners: Listeners,
): Promise<{ client: Client; tools: Tool[]; warning?: string }> {
  const onChanged = (_error: unknown, tools: Tool[] | null): void => {
    if (tools) listeners.onTools(tools);
  };
  const client = new Client({ name: "tiller", version: build.version }, { listChanged: { tools: { onChanged } } });
  let warning: string | undefined;
  const transport = target.config.url ? httpTransport(target) : stdioTransport(target);
  if (transport instanceof WatchedTransport) {
    transport.onStrayLine = (line) => {
      if (warning !== undefined) return;
      warning = `It writes text that is not an MCP message to its output: ${line}`;
      listeners.onWarning(warning);
    };
  }
  const stderrNote = (): string =>
    transport instanceof WatchedTransport && transport.errors.trim() ? ` It said: ${transport.errors.trim()}` : "";

  try {
    const options = { signal, timeout: CONNECT_TIMEOUT_MS };
    await client.connect(transport, options);
    const { tools } = client.getServerCapabilities()?.tools
      ? await client.listTools(undefined, options)
      : { tools: [] };
    client.onclose = () => listeners.onLost(`It has stopped.${stderrNote()}`);
    return { client, tools, warning };
  } catch (error) {
    await transport.close();
    if (isUnauthorized(error)) throw error;
    const reason = messageOf((error as Error).cause ?? error).replace(/\s+/g, " ");
    throw new Error(`${textHead(reason, KEPT_CHARACTERS)}.${stderrNote()}`, { cause: error });
  }
}

/** Describes an error from `connect`. */
export function whyNotStarted(error: unknown): string {
  return hasCode((error as Error).cause ?? error, "ENOENT")
    ? `Its command was not found, so install it or give its full path: ${messageOf(error)}`
    : `It did not start: ${messageOf(error)}`;
}

export function isUnauthorized(error: unknown): boolean {
  return error instanceof UnauthorizedError || httpStatusOf(error) === 401;
}

export function httpStatusOf(error: unknown): number | undefined {
  const { status, data } = error as { status?: number; data?: { status?: number } };
  return status ?? data?.status;
}

/**
 * Without a stored sign-in the transport gets no OAuth provider, so that no client is registered anywhere until the
 * user asks.
 */
export function httpTransport(target: Target, login?: StoredLogin): StreamableHTTPClientTransport {
  const url = urlOf(target);
  const stored = new StoredLogin(target.home, url.href);
  const authProvider = login ?? (stored.tokens() && stored);
  return new StreamableHTTPClientTransport(url, {
    authProvider,
    fetch: target.fetch,
    requestInit: { headers: expandAll(target.config.headers, target) },
  });
}

export function urlOf(target: Target): URL {
  return new URL(expand(target.config.url ?? "", target));
}

function stdioTransport(target: Target): WatchedTransport {
  const { command, args = [], env } = target.config;
  if (!command) throw new Error("it has neither a `command` nor a `url`");
  const variables = { ...(target.variables.PATH && { PATH: target.variables.PATH }), ...expandAll(env, target) };
  const endings = [".exe", ".cmd", ".bat"];
  const program = findProgram(expand(command, target), { ...target.variables, ...variables }, { endings });
  if (!program) throw Object.assign(new Error(`${command} is not on the PATH.`), { code: "ENOENT" });
  return new WatchedTransport({
    command: program,
    args: args.map((arg) => expand(arg, target)),
    env: variables,
    cwd: target.cwd,
    stderr: "pipe",
  });
}

/**
 * Keeps the end of the server's stderr, and reports lines on its stdout that are not messages, which the SDK skips
 * silently.
 */
class WatchedTransport extends StdioClientTransport {
  errors = "";
  onStrayLine: ((line: string) => void) | undefined;

  override async start(): Promise<void> {
    // A chunk can end in the middle of a character.
    const decoder = new StringDecoder();
    this.stderr?.on("data", (chunk: Buffer) => {
      this.errors = textTail(this.errors + decoder.write(chunk), KEPT_CHARACTERS);
    });
    await super.start();
    const output = (this as unknown as { _process?: ChildProcess })._process?.stdout;
    if (!output) return;
    createInterface(output).on("line", (line) => {
      const isMessageOrBlank = /^\s*(\{"|\{\s|$)/.test(line);
      if (!isMessageOrBlank) this.onStrayLine?.(textHead(line, KEPT_CHARACTERS));
    });
  }
}

/** `${NAME}` and `${NAME:-default}` as in `.mcp.json`; `${env:NAME}`, `${workspaceFolder}` and `${userHome}` as in Cursor's. */
function expand(text: string, { variables, cwd, isLiteral }: Target): string {
  if (isLiteral) return text;
  const known: NodeJS.ProcessEnv = { ...variables, workspaceFolder: cwd, userHome: homedir() };
  return text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
    const value = (Object.hasOwn(known, name) && known[name]) || fallback;
    if (value === undefined) throw new Error(`the variable ${name} is not set`);
    return value;
  });
}

function expandAll(texts: Record<string, string> = {}, target: Target): Record<string, string> {
  return Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, expand(text, target)]));
}
