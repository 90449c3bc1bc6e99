import { dirname, isAbsolute, join } from "node:path";
import type { SessionState } from "../../../../shared/protocol/session";
import { foldersOf } from "../../../../shared/state/session";
import { count } from "../../../../shared/state/wording";
import type { Conversation } from "../../../core/agent/conversation";
import { matchesPath } from "../../../core/approvals/patterns";
import { pathInProject } from "../../../core/approvals/special-paths";
import type { Services } from "../../../core/services";
import { displayPath, foldersUpFrom, within } from "../../../platform/environment/paths";
import { configDirectoriesOf } from "../../../platform/settings/config-directories";
import { loadRules, type RuleFile } from "./load";

export interface RuleMatch extends RuleFile {
  applies: boolean;
  /** True if the model is told only the rule's description, and may read the file if it wants. */
  isOffered: boolean;
  why: string;
}

/** Every rule that could apply in a session, with whether it does, lowest priority first. */
export async function matchRules(
  services: Services,
  state: SessionState,
  conversation: Conversation,
): Promise<{ matches: RuleMatch[]; problems: string[] }> {
  const { environment } = services;
  const roots = await services.workspaces.folders(environment, foldersOf(state));
  const attached = [...conversation.attached].map((path) => (isAbsolute(path) ? path : join(state.cwd, path)));
  const touched = [...conversation.files.keys(), ...attached].map((path) => pathInProject(path, state));
  // Cursor's rules can also lie in a subfolder, and then apply to that subfolder.
  const inner = [...new Set(touched.map(dirname))]
    .flatMap(foldersUpFrom)
    .filter((folder) => roots.some((root) => within(root, folder)));
  const cursors = [...new Set([...roots, ...inner])].map((project) => ({ path: join(project, ".cursor"), project }));
  const { rules, problems } = await loadRules(services, environment, [
    ...configDirectoriesOf(services.home, roots),
    ...cursors,
  ]);

  function match(rule: RuleFile): Pick<RuleMatch, "applies" | "why"> & { isOffered?: boolean } {
    const { name, project, globs, always, description, body } = rule;
    if (!body) return { applies: false, why: "It is empty." };
    const override =
      !project && rules.find((other) => other.project && other.body && other.name.toLowerCase() === name.toLowerCase());
    if (override)
      return { applies: false, why: `${displayPath(state.cwd, override.path)} has its name, and the project's wins.` };
    if (always) return { applies: true, why: "It always applies." };
    const bases = project ? [project] : roots;
    const fits = (glob: string, path: string): boolean =>
      matchesPath(glob.replace(/^!/, ""), path, { bases, isRestriction: false, reachesOutside: false });
    for (const path of touched.filter((one) => bases.some((base) => within(base, one)))) {
      const glob = globs.findLast((one) => fits(one, path));
      if (glob && !glob.startsWith("!"))
        return { applies: true, why: `${displayPath(state.cwd, path)} matches ${glob}.` };
    }
    if (conversation.requests.some(({ text }) => mentions(text, name)))
      return { applies: true, why: `The message names @${name}.` };
    if (globs.length)
      return {
        applies: false,
        why: `None of the ${count(new Set(touched).size, "file")} touched so far matches ${globs.join(", ")}.`,
      };
    return {
      applies: false,
      isOffered: Boolean(description),
      why: description ? "The model reads it if its description fits." : `It applies when a message names @${name}.`,
    };
  }
  const matches = rules.map((rule) => ({ ...rule, isOffered: false, ...match(rule) }));
  return {
    matches: matches.sort((a, b) => a.priority - b.priority || Number(Boolean(a.project)) - Number(Boolean(b.project))),
    problems,
  };
}

/**
 * Whether the text has `@name` as a word of its own, and not within an address or a longer name. Spaces are not
 * required, since Chinese has none.
 */
function mentions(text: string, name: string): boolean {
  const parts = text.split(`@${name}`);
  return parts.slice(1).some((after, index) => !/\w$/.test(parts[index] ?? "") && !/^[\w/-]/.test(after));
}
