import type { McpServerSettings } from "../../shared/protocol/client-tools";

/**
 * Reads an address, or a command line as a server's README gives it, and suggests a name. A backslash escapes nothing,
 * because it may be part of a Windows path.
 */
export function parseServer(typed: string): { name: string; server: McpServerSettings } {
  const text = typed.trim();
  if (/^https?:\/\//i.test(text)) {
    const labels = (/\/\/([^/:]*)/.exec(text)?.[1] ?? "").split(".");
    return {
      name: labels.findLast((label, index) => index < labels.length - 1 && /\D/.test(label)) ?? "local",
      server: { url: text },
    };
  }
  const words = (text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
    word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
  );
  const start = words.findIndex((word) => !/^\w+=/.test(word));
  const env = Object.fromEntries(
    words.slice(0, Math.max(0, start)).map((word) => word.split(/=(.*)/s, 2) as [string, string]),
  );
  const [command = "", ...args] = words.slice(Math.max(0, start));
  const program = args.find((word) => !/^(-|run$)/.test(word)) ?? command;
  const name = (program.split(/[\\/]/).at(-1) ?? "").replace(/[@.:].*/, "");
  return { name, server: { command, ...(args.length > 0 && { args }), ...(start > 0 && { env }) } };
}
