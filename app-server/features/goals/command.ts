// `/goal OBJECTIVE --check COMMAND --turns N`, with a criterion on each line that starts with a dash.

import { describeIssues } from "../../../shared/protocol/errors";
import { goalMethods } from "../../../shared/protocol/goal";
import { describeSpend, GOAL_STATUSES } from "../../../shared/state/goal";
import { asMarkdownText } from "../../../shared/state/wording";
import type { Step } from "../../core/agent/step";
import { setGoal, updateGoal } from "./terms";

const USAGE =
  "`/goal OBJECTIVE --check COMMAND` sets a goal. It also takes `--turns`, `--tokens`, `--usd`, `--minutes` and `--passes`.";
const STATUSES = new Map([
  ["pause", "paused"],
  ["resume", "active"],
  ["cancel", "cancelled"],
  ["clear", "cancelled"],
] as const);
const OPTION = /(?:^|\s)--(check|until|turns|tokens|usd|minutes|passes)(?:=|\s+|$)/i;
const CRITERION = /^[ \t]*[-*][ \t]+(.+)/gm;

export async function runCommand({ services: { hosts }, state, job }: Step, args: string): Promise<string | undefined> {
  const status = STATUSES.get(args.toLowerCase() as "pause");
  const { goal, sessionId } = state;
  if (!args || status) {
    if (!goal) return `There is no goal. ${USAGE}`;
    if (!status)
      return `**${GOAL_STATUSES[goal.status]}**: ${asMarkdownText(goal.objective)}\n\n${describeSpend(goal, Date.now())}`;
  }
  const parsed = status ? undefined : goalMethods["goal/set"].params.safeParse({ sessionId, ...read(args) });
  if (parsed?.error) return `No goal was set. ${describeIssues(parsed.error)}.\n\n${USAGE}`;
  const { sessionId: _, ...terms } = parsed?.data ?? { objective: "" };
  // Together, so that a restart cannot set it twice.
  await job.append((now) => [
    { type: "command.finished", name: "goal", text: "" },
    ...(status ? updateGoal(hosts, now, { status }) : setGoal(hosts, now, terms, "goal")),
  ]);
  return undefined;
}

function read(args: string): object {
  const criteria = [...args.matchAll(CRITERION)].map(([, criterion]) => criterion);
  const [objective, ...rest] = args.replace(CRITERION, "").split(OPTION);
  const options = new Map<string | undefined, string>();
  for (let at = 0; at < rest.length; at += 2)
    options.set(rest[at]?.toLowerCase(), (rest[at + 1] ?? "").trim().replace(/^(["'`])((?:(?!\1).)*)\1$/s, "$2"));
  const number = (name: string, unit = 1): number | undefined =>
    options.has(name) ? unit * Number(options.get(name)?.replace(/^\$/, "") || NaN) : undefined;
  const budget = {
    turns: number("turns"),
    tokens: number("tokens"),
    usd: number("usd"),
    seconds: number("minutes", 60),
  };
  return {
    objective,
    criteria,
    check: options.get("check") ?? options.get("until"),
    checkPasses: number("passes"),
    budget,
  };
}
