// The configuration files that Tiller reads: its own, and other agents' as they are.

import { posix } from "node:path";
import * as z from "zod";
import type { Rule } from "../../../shared/protocol/permissions";
import { quoted } from "../environment/shell";
import { parseConfig, type Key } from "./parse";
import { McpServers, Settings } from "./schema";
import { misspeltTools } from "./spelling";

export interface ParsedSettings {
  settings: Settings;
  warnings: string[];
}

/** A mistake in one of these sections is an error, because ignoring it would lift a restriction. */
const RESTRICTING: Key[] = ["permissions", "permissionMode", "sandbox", "spendCaps", "network"];

export function parseSettings(file: string, text: string): ParsedSettings {
  const { value = {}, warnings } = parseConfig(file, text, Settings, (path, isUnknown, parent) => {
    const [section = "", entry, field] = path;
    if (section === "providers") return !isUnknown && (field === "baseUrl" || field === "api") ? undefined : path;
    // The whole source is ignored, because without one of its rules or limits it would let more in.
    if (section === "triggers") return path.slice(0, entry === "sources" ? 3 : 2);
    if (section === "speculation") return [section];
    if (section === "mcpServers" || section === "initiative") return path.slice(0, 2);
    // Without a misspelt `pattern` a rule covers more, which is safe only if it restricts.
    if (section === "permissions" && isUnknown) return (parent as Rule).behavior === "allow" ? path.slice(0, 2) : path;
    return RESTRICTING.includes(section) || (section === "hooks" && (!entry || entry === "beforeTool"))
      ? undefined
      : path;
  });
  // People write `"toolName": "Bash(rm *)"`, as other agents do.
  for (const rule of value.permissions ?? [])
    if (/\(.*\)\s*$/s.test(rule.toolName) && !rule.pattern) Object.assign(rule, ruleOf(rule.toolName));
  const toolsOf = (list: { toolName?: string }[] = []): string[] => list.flatMap(({ toolName }) => toolName ?? []);
  const misspelt = [
    ...misspeltTools("permissions", toolsOf(value.permissions)),
    ...misspeltTools("hooks", toolsOf(Object.values(value.hooks ?? {}).flat())),
  ];
  return { settings: value, warnings: [...warnings, ...misspelt.map((warning) => `${file}: ${warning}`)] };
}

const CLAUDE_RULE = /^\s*([\w*.-]+)\s*(?:\((.*)\))?\s*$/s;
const ClaudeRules = z.array(z.string().regex(CLAUDE_RULE, "write Tool or Tool(pattern)")).optional();
const ClaudeSettings = z.looseObject({
  permissions: z.looseObject({ allow: ClaudeRules, ask: ClaudeRules, deny: ClaudeRules }).optional(),
});

/** `.claude/settings.json`, of which Tiller takes the rules. */
export function parseClaudeSettings(file: string, text: string): ParsedSettings {
  const { value, warnings } = parseConfig(file, text, ClaudeSettings, (path) =>
    path[1] === "allow" ? path : undefined,
  );
  const permissions = (["deny", "ask", "allow"] as const).flatMap((behavior) => {
    return (value?.permissions?.[behavior] ?? []).map((written) => ({ ...ruleOf(written), behavior }));
  });
  return { settings: { permissions }, warnings };
}

function ruleOf(written: string): Omit<Rule, "behavior"> {
  const [, toolName = "", inner = ""] = CLAUDE_RULE.exec(written) ?? [];
  const pattern = inner.trim();
  if (!pattern || pattern === "*") return { toolName };
  if (/^bash$/i.test(toolName)) return { toolName, pattern: pattern.replace(/:\*$/, " *") };
  // In Claude Code's rules, `//` starts an absolute path, and `/` starts a path from the project.
  return { toolName, pattern: pattern.replace(/^\/(\/)?/, (_, second?: string) => second ?? "./") };
}

const McpFile = z.looseObject({ mcpServers: McpServers.optional() });

/** Parses `.mcp.json` or `.cursor/mcp.json`. These restrict nothing, so a broken one is only a warning. */
export function parseMcpFile(file: string, text: string): ParsedSettings {
  try {
    const { value, warnings } = parseConfig(file, text, McpFile, (path) => path.slice(0, 2));
    return { settings: { mcpServers: value?.mcpServers }, warnings };
  } catch (error) {
    return { settings: {}, warnings: [(error as Error).message] };
  }
}

const CursorSetup = z.union([z.array(z.string()), z.string()]).optional();
const CursorWorktrees = z.looseObject({
  "setup-worktree": CursorSetup,
  "setup-worktree-unix": CursorSetup,
  "setup-worktree-windows": CursorSetup,
});

/** `.cursor/worktrees.json`, which has a list of commands or the path of a script from its own folder. */
export function parseCursorWorktrees(file: string, text: string): ParsedSettings {
  try {
    const { value = {}, warnings } = parseConfig(file, text, CursorWorktrees, (path) => path.slice(0, 1));
    const isWindows = process.platform === "win32";
    const forSystem = value[isWindows ? "setup-worktree-windows" : "setup-worktree-unix"];
    const given = forSystem ?? value["setup-worktree"] ?? [];
    if (typeof given === "string" && given.trim()) {
      const script = posix.join(".cursor", given.trim().replaceAll("\\", "/"));
      return { settings: { worktree: { setup: commandForScript(script), copy: [script] } }, warnings };
    }
    const shell = isWindows && forSystem ? "cmd //c" : "bash -c";
    const commands = [given].flat().flatMap((command) => (command.trim() ? `${shell} ${quoted(command.trim())}` : []));
    return { settings: commands.length ? { worktree: { setup: commands.join(" && ") } } : {}, warnings };
  } catch (error) {
    return { settings: {}, warnings: [(error as Error).message] };
  }
}

function commandForScript(path: string): string {
  const script = quoted(`./${path}`);
  if (/\.ps1$/i.test(path)) return `powershell -NoProfile -ExecutionPolicy Bypass -File ${script}`;
  return `if [ -x ${script} ]; then ${script}; else bash ${script}; fi`;
}
