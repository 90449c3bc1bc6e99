import { openSync } from "node:fs";
import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { ReadStream } from "node:tty";
import type { Answer, TurnWatch } from "../../../shared/client/run-turn";
import type { TurnObserver } from "../../../shared/client/turn-collector";
import type { Approval, RuleScope } from "../../../shared/protocol/approval";
import type { Question } from "../../../shared/protocol/question";
import {
  describeMissingKey,
  describeRequest,
  describeRule,
  revealHidden,
  secondsUntil,
  subjectOf,
} from "../../../shared/state/wording";
import { KeyedMutex } from "../../../shared/util/keyed-mutex";
import { note } from "./print";

type Prompt = (text: string) => Promise<string>;

/** Several agents may ask at the same time, but the terminal can show only one question. */
const mutex = new KeyedMutex();

/** Keys that arrive this soon after a question were typed before it could be read. */
const TYPE_AHEAD_MS = 500;

const SCOPE_KEYS = new Map<string, RuleScope>([
  ["c", "chat"],
  ["a", "project"],
  ["always", "project"],
  ["g", "everywhere"],
]);

/** The reply goes to standard output and all else to standard error. Control characters are escaped. */
export function printProgress(): TurnObserver {
  let isMidLine = false;
  const commands = new Set<string>();
  return {
    onText(text, kind) {
      if (kind !== "text") return;
      process.stdout.write(revealHidden(text.replaceAll("\r", "")));
      isMidLine = !text.endsWith("\n");
    },
    onEvent(event) {
      if (isMidLine && ["model.replied", "model.retrying", "command.finished", "turn.ended"].includes(event.type)) {
        process.stdout.write("\n");
        isMidLine = false;
      }
      if (event.type === "model.retrying") note(`${event.error.message} Retrying in ${secondsUntil(event.retryAt)} s.`);
      if (event.type === "notice.added") note(event.text);
      if (event.type === "context.compacted")
        note(`Compacted the context from about ${event.tokensBefore} to ${event.tokensAfter} tokens.`);
      if (event.type === "proposal.filed")
        note(`${event.proposal.title} (apply it with "/memory apply ${event.proposal.proposalId}")`);
      if (event.type === "goal.checked")
        note(
          event.passed ? "The check passed." : `The check failed.\n${event.output.split("\n").slice(-5).join("\n")}`,
        );
      if (event.type === "message.queued" && event.message.source === "task")
        note(`• ${event.message.from?.name}: ${event.message.outcome}`);
      if (event.type === "turn.waitingForMachine") note(`Waiting for the machine ${event.name} to connect.`);
      if (event.type === "turn.waitingForKey") note(describeMissingKey(event.provider));
      // A command's result ends with how it has failed, and any other result begins with that.
      if (event.type === "tool.finished" && event.status !== "ok")
        note(`  ${event.output.split("\n").at(commands.has(event.callId) ? -1 : 0)}`);
      if (event.type !== "model.replied") return;
      for (const part of event.parts) {
        if (part.type !== "toolCall") continue;
        if (part.call.name === "Bash") commands.add(part.call.callId);
        note(`• ${part.call.name} ${subjectOf(part.call)}`);
      }
    },
  };
}

/** Without a terminal, an approval is denied. Ctrl-C at the question aborts `stop`. */
export function approverOnTerminal(stop: AbortController): TurnWatch["approve"] {
  return (approval, isOwn, closed) => mutex.run("terminal", () => answer(approval, isOwn, stop, closed));
}

async function answer(
  approval: Approval,
  isOwn: boolean,
  stop: AbortController,
  closed: AbortSignal | undefined,
): Promise<Answer | undefined> {
  const signal = AbortSignal.any([stop.signal, ...(closed ? [closed] : [])]);
  if (signal.aborted) return undefined;
  const input = process.stderr.isTTY && keyboard();
  if (input) return ask(approval, input, stop, signal);
  if (!isOwn) {
    note(`Waiting for another client to answer: ${describeRequest(approval)}`);
    return undefined;
  }
  if (approval.access !== "answer")
    note(
      `tiller: There is no terminal to ask on. ${approval.reason} See --permission-mode, and /permissions for the rules.`,
    );
  return { decision: "deny", isHeadless: true };
}

async function ask(
  approval: Approval,
  input: ReadStream,
  stop: AbortController,
  signal: AbortSignal,
): Promise<Answer | undefined> {
  const terminal = createInterface({ input, output: process.stderr });
  const abort = (): void => stop.abort();
  terminal.once("close", abort);
  const prompt: Prompt = async (text) => {
    // Discard what was typed ahead. readline drops whole lines while no question is open, and Ctrl-U clears a partial one.
    terminal.setPrompt("");
    await sleep(TYPE_AHEAD_MS, undefined, { signal });
    if (terminal.line) terminal.write(null, { ctrl: true, name: "u" });
    return (await terminal.question(revealHidden(text), { signal })).trim();
  };
  try {
    return await (approval.questions ? askQuestions(approval.questions, prompt) : askToAllow(approval, prompt));
  } catch (error) {
    if (!signal.aborted) throw error;
    if (!stop.signal.aborted) note("That was answered or withdrawn elsewhere.");
    return undefined;
  } finally {
    terminal.off("close", abort).close();
    if (input !== process.stdin) input.destroy();
  }
}

/** Asks one question outside any turn. The answer is empty if the user ends the input. */
export async function askLine(question: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
  const answer = await Promise.race([terminal.question(question).catch(() => ""), closed]);
  terminal.close();
  return answer.trim();
}

/** Standard input may be a pipe while the user still sits at the terminal. */
export function hasTerminal(): boolean {
  const input = process.stderr.isTTY && keyboard();
  if (input && input !== process.stdin) input.destroy();
  return Boolean(input);
}

function keyboard(): ReadStream | undefined {
  if (process.stdin.isTTY) return process.stdin;
  try {
    return new ReadStream(openSync(process.platform === "win32" ? "\\\\.\\CONIN$" : "/dev/tty", "r+"));
  } catch {
    return undefined;
  }
}

async function askToAllow(approval: Approval, prompt: Prompt): Promise<Answer> {
  const { description, plan, offersEditMode } = approval;
  const details = approval.diff?.lines.join("\n").replaceAll("\r\n", "\n") ?? approval.arguments ?? plan;
  const said = description && `The model says: ${description.replaceAll("\n", " ")}`;
  const where = approval.folder && `In the folder ${approval.folder}`;
  note([`\n${describeRequest(approval)}`, where, said, details, approval.reason].filter(Boolean).join("\n"));
  const rules = approval.alwaysRules.map(describeRule).join(", ");
  const offersEdits = Boolean(plan ?? offersEditMode);
  if (rules) note(`To allow ${rules} from now on: c = in this chat, a = in this project, g = everywhere.`);
  const typed = await prompt(
    `Allow? y = once, ${offersEdits ? "e = with all edits in this chat, " : ""}anything else denies and is sent as a note: `,
  );
  const key = typed.toLowerCase();
  const scope = SCOPE_KEYS.get(key);
  if (key === "y" || key === "yes") return { decision: "allow" };
  if (rules && scope) return { decision: "allow", scope };
  if (offersEdits && key === "e") return { decision: "allow", permissionMode: "acceptEdits" };
  // A note changes the model's course, so the calls that it planned after this one are denied with it.
  return /^(no?)?$/.test(key) ? { decision: "deny" } : { decision: "deny", note: typed, deniesRest: true };
}

async function askQuestions(questions: Question[], prompt: Prompt): Promise<Answer> {
  const answers = [];
  for (const { question, options = [], multiSelect } of questions) {
    const choices = options.map(({ label, description }, index) => {
      return `  ${index + 1}. ${label}${description ? `: ${description}` : ""}`;
    });
    note([`\n${question}`, ...choices].join("\n"));
    const typed = await prompt(options.length ? `${multiSelect ? "Numbers" : "A number"}, or your own words: ` : "> ");
    const chosen = (multiSelect ? typed.split(/[\s,]+/) : [typed]).map((number) => options[Number(number) - 1]?.label);
    answers.push(chosen.includes(undefined) ? typed : chosen.join(", "));
  }
  return { decision: "allow", answers };
}
