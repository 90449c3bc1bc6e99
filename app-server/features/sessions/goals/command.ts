// `/goal OBJECTIVE --check COMMAND --turns N`, with a criterion on each line that starts with a dash.

import type { ZodError } from "zod";
import { GoalConfig } from "../../../../shared/features/goals/protocol";
import { describeSpend, GOAL_STATUSES } from "../../../../shared/features/goals/state";
import { describeIssues } from "../../../../shared/protocol/errors";
import { asMarkdownText } from "../../../../shared/state/wording";
import type { Step } from "../../../core/agent/step";
import { withoutUndefined } from "../../../core/sessions/create";
import { setGoal, updateGoal } from "./methods";
import { mayBeVerb, verbOf } from "./verbs";

const USAGE =
  "`/goal OBJECTIVE --check COMMAND` sets a goal. It also takes `--turns`, `--tokens`, `--usd`, `--minutes` and `--passes`.";
const AMBIGUOUS_NOTICE =
  "The goal was not changed, as that may be a new objective or about this one. Use `/goal pause`, `/goal resume` or `/goal cancel`, or add `--replace` to make those words the goal.";
const REPLACE = /(?<=^|\s)--replace(?=\s|$)/i;
const OPTION_NAME = "--(?:max-)?(check|until|turns|tokens|usd|minutes|passes)(?:=|[ \\t]+|$)";
/** A value ends with its line, or at the next option. */
const OPTION = new RegExp(`(?<=^|\\s)${OPTION_NAME}(.*?)(?=\\s${OPTION_NAME}|$)`, "gim");
const CRITERION = /^[ \t]*[-*][ \t]+(.+)/gm;
/** By the path of each field that a numeric option sets. */
const OPTION_HINTS: Record<string, string> = {
  "budget.turns": "`--turns` needs a whole number, such as 20",
  "budget.tokens": "`--tokens` needs a number, such as 500000",
  "budget.usd": "`--usd` needs an amount in dollars, such as 2.50",
  "budget.seconds": "`--minutes` needs a number, such as 30",
  checkPasses: "`--passes` needs a whole number from 1 to 100",
};

export async function runCommand(
  { services, state: { goal }, runner }: Step,
  args: string,
): Promise<string | undefined> {
  const { words, ...typed } = parseArguments(args.replace(REPLACE, ""));
  const isReplacement = REPLACE.test(args) && Boolean(words);
  const verb = isReplacement ? undefined : verbOf(words);
  const isVerb = Boolean(verb);
  const status = verb?.status;
  const isUnfinished = goal && goal.status !== "complete" && goal.status !== "cancelled";
  if (isUnfinished && !isVerb && !isReplacement && !typed.check && mayBeVerb(words)) return AMBIGUOUS_NOTICE;
  const parsed = GoalConfig.partial().safeParse({ ...typed, objective: isVerb ? undefined : words });
  if (parsed.error) return `No goal was set. ${describeMistake(parsed.error)}.\n\n${USAGE}`;
  const config = withoutUndefined(parsed.data);
  if (isVerb && !goal) return `There is no goal. ${USAGE}`;
  if (isVerb && goal && !status && !Object.keys(config).length)
    return `**${GOAL_STATUSES[goal.status]}**: ${asMarkdownText(goal.objective)}\n\n${describeSpend(goal, Date.now())}`;

  const budget = config.budget && { ...goal?.budget, ...config.budget };
  // The command's end and the goal's change are logged together, so that a restart cannot apply the change twice.
  await runner.append((now) => [
    { type: "command.finished", name: "goal", text: "" },
    ...(isVerb
      ? updateGoal(services.hosts, now, { ...config, budget, status })
      : setGoal(services, now, { ...config, objective: words }, "goal")),
  ]);
  return undefined;
}

/** The user typed options, so the message names the option and not the field behind it. */
function describeMistake(error: ZodError): string {
  return error.issues.map(({ path }) => OPTION_HINTS[path.join(".")]).find(Boolean) ?? describeIssues(error);
}

function parseArguments(args: string): { words: string } & Partial<Record<keyof GoalConfig, unknown>> {
  const criteria = [...args.matchAll(CRITERION)].map(([, criterion]) => criterion);
  const rest = args.replace(CRITERION, "");
  const options = new Map(
    [...rest.matchAll(OPTION)].map(([, name = "", value = ""]) => [
      name.toLowerCase(),
      value.trim().replace(/^(["'`])((?:(?!\1).)*)\1$/, "$2"),
    ]),
  );
  const number = (name: string, unit = 1): number | undefined =>
    options.has(name) ? unit * Number(options.get(name)?.replace(/^\$/, "") || NaN) : undefined;
  const budget = withoutUndefined({
    turns: number("turns"),
    tokens: number("tokens"),
    usd: number("usd"),
    seconds: number("minutes", 60),
  });
  return {
    words: rest
      .replace(OPTION, "")
      .replace(/[ \t]+$/gm, "")
      .trim(),
    criteria: criteria.length ? criteria : undefined,
    check: options.get("check") ?? options.get("until"),
    checkPasses: number("passes"),
    budget: Object.keys(budget).length ? budget : undefined,
  };
}
