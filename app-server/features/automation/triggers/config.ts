// A source's settings with their defaults, and the rule filter, which needs no model.

import type { SourceStatus } from "../../../../shared/features/triggers/protocol";
import type { TriggerRule, TriggerSettings, TriggerSource } from "../../../../shared/features/triggers/settings";
import type { PermissionMode } from "../../../../shared/protocol/permissions";
import { matchesWildcards } from "../../../../shared/util/wildcards";
import type { IncomingTrigger } from "./incoming";

const OUTSIDE_DEFAULTS = {
  policy:
    "Act on a failed check, on a review comment that asks for a change or an answer, and on a clear bug report or request about this project's code. Do not act on thanks, approvals, chatter, automated notices or advertising.",
  permissionMode: "default",
  burstSeconds: 2,
  perMinute: 600,
} as const;
const LOCAL_DEFAULTS = { policy: "", permissionMode: undefined, burstSeconds: 0.2, perMinute: 3000 };

/** The part of a source's status that does not follow from its settings alone. */
export type SourceState = Pick<SourceStatus, "name" | "kind" | "project" | "detail" | "problem">;

export interface SourceConfig extends Pick<TriggerSource, "kind" | "paused" | "ignore" | "only" | "urgent"> {
  policy: string;
  permissionMode: PermissionMode | undefined;
  burstSeconds: number;
  perMinute: number;
}

export function sourceConfigOf(
  { sources = {} }: TriggerSettings,
  { source: name, isOutside }: Pick<IncomingTrigger, "source" | "isOutside">,
): SourceConfig {
  const [, own] = Object.entries(sources).find(([known]) => known.toLowerCase() === name.toLowerCase()) ?? [];
  return { ...(isOutside ? OUTSIDE_DEFAULTS : LOCAL_DEFAULTS), ...own };
}

export function reasonToIgnore(
  { paused, ignore = [], only }: SourceConfig,
  incoming: IncomingTrigger,
): string | undefined {
  if (paused) return "The source is paused.";
  const rule = ignore.find((one) => matches(one, incoming));
  if (rule) return `The source ignores ${JSON.stringify(rule)}.`;
  return only && !only.some((one) => matches(one, incoming))
    ? "It matches none of the source's `only` rules."
    : undefined;
}

/**
 * Only the user's settings make a trigger urgent. By default that is what their own scripts send, unless they have
 * limited the source. Schedules, saved files and the editor's tasks are routine.
 */
export function isUrgent(
  { kind = "script", urgent, permissionMode }: SourceConfig,
  incoming: IncomingTrigger,
): boolean {
  if (Array.isArray(urgent)) return urgent.some((rule) => matches(rule, incoming));
  return urgent ?? (kind === "script" && !permissionMode && !incoming.isOutside && !incoming.isUnrouted);
}

function matches(rule: TriggerRule, incoming: IncomingTrigger): boolean {
  const { type = "", sender = "", threadId: thread = incoming.source, text } = incoming;
  const fields: Record<string, string> = { type, sender, thread, text };
  return Object.entries(rule).every(([name, pattern]) =>
    matchesWildcards(pattern.trim().toLowerCase(), (fields[name] ?? "").trim().toLowerCase()),
  );
}

/**
 * The sources that were left out of the settings because of a mistake. Their names are read from the settings'
 * warnings.
 */
export function brokenSources(warnings: string[]): SourceState[] {
  return warnings.flatMap((problem) => {
    const name = / triggers\.sources\.(.+) is ignored\.$/.exec(
      problem.slice(problem.lastIndexOf(" triggers.sources.")),
    )?.[1];
    return name ? { name, kind: "script" as const, project: null, detail: "", problem } : [];
  });
}
