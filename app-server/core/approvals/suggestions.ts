// The rules that "Always allow" offers. The user can edit them, and choose where they apply.

import { posix, sep } from "node:path";
import type { Rule } from "../../../shared/protocol/permissions";
import { within } from "../../platform/environment/paths";
import { withoutPager } from "./reading-programs";

/** With other arguments these would do something that the user has not seen, so they are allowed word for word. */
const WORD_FOR_WORD =
  /^(rm|rmdir|mv|cp|ln|dd|tee|touch|truncate|shred|chmod|chown|kill|pkill|killall|curl|wget|ssh|scp|rsync|nc|tar|unzip|sed|awk|perl|psql|mysql|sqlite3|redis-cli|cd|export)( |$)|^git (push|reset|clean|checkout|restore|rebase|rm|config|branch|stash|remote|worktree|submodule|bisect)( |$)|^(docker|podman|kubectl) (run|exec|rm|delete|apply)( |$)|^gh api( |$)/;

/** The words that say which job a command does. Further words only say on what. The first pattern that fits counts. */
const JOB = [
  /^(npm|pnpm|yarn|bun|deno) (run|task|exec|dlx|x) [\w@][\w@:./-]*/,
  /^(npx|bunx|pnpx|uvx) [\w@][\w@./-]*/,
  /^((uv|poetry|pipenv) run|bundle exec) (python[\d.]* (-m )?)?\w[\w./-]*/,
  /^python[\d.]* -m (pip )?\w[\w.]*/,
  /^node --test/,
  /^(node|python[\d.]*|ruby|php|tsx|bash|sh) [\w./-]+\.\w+/,
  /^(gh|docker compose|uv pip|go mod)( [a-z][\w-]*){1,2}/,
  /^(git|npm|pnpm|yarn|bun|deno|cargo|go|dotnet|pip3?|uv|poetry|make|just|mvn|gradle|\.\/gradlew|docker|podman|kubectl|terraform|ruff|swift|mix|rake) [a-z][\w:-]*/,
  /^(\.{0,2}\/)?[\w.][\w./-]*\/[\w.-]+|^\.\/[\w.-]+/,
  /^(pytest|vitest|jest|mocha|tsc|eslint|prettier|mypy|pyright|black|rspec|phpunit|mkdir|ctest)/,
];
/** A prefix that ends in one of these would allow any code. */
const RUNS_ANYTHING =
  /(^|[ /])(node|python[\d.]*|ruby|php|tsx|(ba|z|da)?sh|env|sudo|xargs|exec|dlx|x|eval)$|^(uv|poetry|pipenv) run$/;

export function suggestCommandRules(commands: string[][], project: string): Rule[] {
  const patterns = commands.map(withoutPager).map((words) => {
    const command = words.join(" ");
    const job = JOB.map((pattern) => pattern.exec(command)?.[0]).find(Boolean);
    const isWholeWords = job !== undefined && words.slice(0, job.split(" ").length).join(" ") === job;
    if (isWholeWords && !WORD_FOR_WORD.test(command) && !RUNS_ANYTHING.test(job)) return `${job} *`;
    // In a pattern, a star would be a wildcard and a space would not show where a word ends.
    return words.some((word) => /[*\s]|^$/.test(word)) ? undefined : command;
  });
  if (patterns.includes(undefined)) return [];
  return [...new Set(patterns)].map((pattern) => ({ toolName: "Bash", pattern, behavior: "allow", project }));
}

/** The file's folder where that is a part of the project, and otherwise the file alone. */
export function suggestPathRules(
  kind: "read" | "write",
  path: string,
  { cwd, workDir }: { cwd: string; workDir: string },
  isFileAlone = false,
): Rule[] {
  const inner = within(workDir, path);
  const literal = (inner ?? path.replaceAll(sep, "/")).replace(/[*?[\]{}()!+@|\\]/g, "\\$&");
  const folder = posix.dirname(literal);
  const inProject = folder === "." || isFileAlone ? `./${literal}` : `${folder}/**`;
  const pattern = inner === undefined ? literal : inProject;
  return [{ toolName: kind === "read" ? "Read" : "Edit", pattern, behavior: "allow", project: cwd }];
}
