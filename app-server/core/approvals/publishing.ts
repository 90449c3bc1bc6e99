// The commands that send work to other people. They need the user's credentials, so they cannot run in the sandbox.

import { basename } from "node:path";
import type { CommandLine } from "./shell-command";

/** For each program, what its words start with once its options are left out. */
const PUBLISHING: Record<string, RegExp> = {
  git: /^(push|send-email|send-pack|(lfs|subtree) push)( |$)/,
  gh: /^(pr|issue|release|repo|gist|workflow|secret) (create|merge|edit|comment|review|close|delete|upload|fork|run|set)( |$)/,
  glab: /^(mr|issue|release) (create|merge|update|note|close|delete)( |$)/,
  npm: /^(publish|unpublish|deprecate|dist-tag (add|rm))( |$)/,
  pnpm: /^publish( |$)/,
  yarn: /^(npm )?publish( |$)/,
  bun: /^publish( |$)/,
  cargo: /^(publish|yank)( |$)/,
  uv: /^publish( |$)/,
  poetry: /^publish( |$)/,
  twine: /^upload( |$)/,
  gem: /^(push|yank)( |$)/,
  docker: /^(image )?push( |$)/,
  podman: /^push( |$)/,
  vsce: /^publish( |$)/,
  mvn: /(^| )deploy( |$)/,
};

/** The options that take the next word as their value, and may stand before the verb. */
const TAKES_A_VALUE =
  /^(-C|-c|-R|-F|-w|--(git-dir|work-tree|repo|prefix|filter|workspace|dir|cwd|directory|registry))$/;

/** A script may publish without naming it. In the sandbox that fails, for lack of credentials and of a network. */
export function publishes({ commands, wrapped }: CommandLine): boolean {
  return [...commands, ...wrapped].some(([program = "", ...args]) => {
    const name = basename(program);
    const words = args.filter((word, index) => !word.startsWith("-") && !TAKES_A_VALUE.test(args[index - 1] ?? ""));
    return Object.hasOwn(PUBLISHING, name) && PUBLISHING[name]?.test(words.join(" "));
  });
}
