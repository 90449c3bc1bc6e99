import type { Diagnostic } from "../../../../shared/protocol/editor";
import { oneLine } from "../../../../shared/util/truncate";
import { displayPath } from "../../../platform/environment/paths";

/** A text is null if there is no such file. */
export interface EditedFile {
  path: string;
  before: string | null;
  now: string | null;
}

export interface Problem extends Diagnostic {
  path: string;
  code?: string;
  /** The text of its line. */
  source?: string;
}

const MAX_SHOWN = 20;
const MAX_MESSAGE_CHARACTERS = 500;

/**
 * An edit moves lines, and changes the types that messages name. So a problem is a known one if it has the same message
 * or is of the same kind on an equal line. The closest matches are paired first, so that the new one is what is left.
 */
export function withoutKnown(problems: Problem[], known: Problem[]): Problem[] {
  const identities: ((problem: Problem) => unknown[])[] = [
    ({ message, source, line }) => [message, source ?? line],
    ({ code, source }) => [code, source],
    ({ message }) => [message],
  ];
  const fresh = new Set(problems);
  const unpaired = new Set(known);
  for (const identityOf of identities) {
    const keyOf = (problem: Problem): string => JSON.stringify([problem.path, ...identityOf(problem)]);
    const byKey = new Map<string, Problem[]>();
    for (const old of unpaired)
      if (!identityOf(old).includes(undefined)) byKey.set(keyOf(old), [...(byKey.get(keyOf(old)) ?? []), old]);
    for (const problem of fresh) {
      const old = byKey.get(keyOf(problem))?.shift();
      if (old && unpaired.delete(old)) fresh.delete(problem);
    }
  }
  return [...fresh];
}

/** Empty if there are none. */
export function describeProblems(problems: Problem[], workDir: string): string {
  if (!problems.length) return "";
  const errorsFirst = problems.toSorted((a, b) => a.severity.localeCompare(b.severity));
  const lines = errorsFirst
    .slice(0, MAX_SHOWN)
    .map(
      ({ path, line, severity, message }) =>
        `${displayPath(workDir, path)}:${line} ${severity}: ${oneLine(message, MAX_MESSAGE_CHARACTERS)}`,
    );
  const others = [...new Set(errorsFirst.slice(MAX_SHOWN).map(({ path }) => displayPath(workDir, path)))];
  const rest = others.length ? [`(${problems.length - MAX_SHOWN} more, in ${others.join(", ")}.)`] : [];
  return ["Your edits have caused new problems:", ...lines, ...rest].join("\n");
}
