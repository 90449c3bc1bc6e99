// Computes the file changes that saving or deleting a definition makes, for both a user's save and an assistant's
// proposal.

import { dirname, join } from "node:path";
import { TaskName } from "../../../../../shared/features/delegation/task-name";
import type { Definition, DefinitionProblem } from "../../../../../shared/features/graphs/definitions";
import { TillerError } from "../../../../../shared/protocol/errors";
import type { Params } from "../../../../../shared/protocol/methods";
import type { ProposedChange } from "../../../../../shared/protocol/proposal";
import { changeOf } from "../../../../core/proposals/file";
import type { Services } from "../../../../core/services";
import { MAX_SETTINGS_BYTES } from "../../../../platform/settings/file-cache";
import type { Catalog, CatalogEntry } from "./catalog";
import { textOfDefinition } from "./file-format";
import { keyOf, labelOf, withRenamed } from "./references";
import { ownProblemsOf, problemsOf } from "./validate";

type Request = Omit<Params<"definition/save">, "cwd">;

/**
 * Validates a draft. In a rename the draft replaces the saved definition, so that a cycle through the old name is
 * found.
 */
export function draftProblems(
  catalog: Catalog,
  { definition, previousName = definition.name }: Request,
): DefinitionProblem[] {
  const previous = { kind: definition.kind, name: previousName };
  if (keyOf(previous) === keyOf(definition)) return problemsOf(definition, catalog.with([definition]));
  const renamed = (one: Definition): Definition => withRenamed(one, previous, definition.name);
  const others = catalog.entries.flatMap((entry) => (entry.definition ? renamed(entry.definition) : []));
  return problemsOf(renamed(definition), catalog.with([definition, ...others]));
}

export async function changesToSave(services: Services, catalog: Catalog, request: Request): Promise<ProposedChange[]> {
  const { definition, previousName = definition.name, scope, baseVersion } = request;
  const { kind, name } = definition;
  const taken = catalog.find(definition);
  const isRenamed = keyOf({ kind, name: previousName }) !== keyOf(definition);
  const previous = isRenamed ? catalog.require({ kind, name: previousName }) : taken;
  if (previous) requireReplaceable(previous, baseVersion);
  if (taken && (isRenamed || baseVersion === null))
    throw new TillerError("alreadyExists", `There is a ${labelOf(taken)} already. Choose another name.`);
  if (!isRenamed && previousName !== name && kind !== "agent")
    throw new TillerError(
      "alreadyExists",
      `"${name}" is the same name, as letter case does not count. Rename its file instead.`,
    );
  if (previous?.name !== name && TaskName.safeParse(name).error)
    throw new TillerError(
      "invalidDefinition",
      `"${name}" is not a valid name: use up to 64 letters, digits, dots, dashes and underscores.`,
    );

  const old = previous?.path ? await deletionOf(services, previous.path) : undefined;
  if (baseVersion && baseVersion !== old?.baseVersion)
    throw new TillerError(
      "conflict",
      `The ${labelOf(definition)} has changed since it was opened. Nothing was written.`,
      [],
    );
  if (old && !isRenamed) return [{ ...old, after: await checkedText(definition, old) }];

  const home = (await services.environment.resolve({ from: services.home, path: services.home })).path;
  const directory = scope === "user" ? home : join(catalog.cwd, ".tiller");
  const folder = old ? dirname(old.path) : join(directory, `${kind}s`);
  const path = join(folder, `${name}${kind === "agent" ? ".md" : ".json"}`);
  const created = await changeOf(
    services.environment,
    folder,
    path,
    await checkedText(definition, old ?? { path, before: null }),
  );
  if (created.before !== null) throw new TillerError("alreadyExists", `${path} already exists. Choose another name.`);
  return old && previous ? [created, old, ...(await renameReferences(services, catalog, previous, name))] : [created];
}

/** Refuses a text that is too large to be read back. */
async function checkedText(definition: Definition, file: Pick<ProposedChange, "path" | "before">): Promise<string> {
  const text = await textOfDefinition(definition, file);
  if (Buffer.byteLength(text) <= MAX_SETTINGS_BYTES) return text;
  throw new TillerError("limit", `The file of the ${labelOf(definition)} would be over 1 MiB. Nothing was written.`);
}

/** Why a definition cannot be deleted. Empty if nothing refers to it. */
export function deletionProblems(catalog: Catalog, named: Pick<CatalogEntry, "kind" | "name">): string[] {
  const users = new Set(catalog.referencesTo(named).map(labelOf));
  return users.size ? [`It is used by ${[...users].join(", ")}.`] : [];
}

export function fileToDelete(catalog: Catalog, named: Pick<CatalogEntry, "kind" | "name">): string {
  const { path } = catalog.require(named);
  if (path) return path;
  throw new TillerError("readOnly", `The ${labelOf(named)} is built in, and cannot be deleted.`);
}

/** The change that deletes a file. If the path is a symbolic link, the change is to the file that it points to. */
export async function deletionOf({ environment }: Services, link: string): Promise<ProposedChange> {
  const { path } = await environment.resolve({ from: link, path: link });
  return changeOf(environment, dirname(path), path, null);
}

/**
 * An invalid definition is replaced only by someone who has opened it, and so gives `baseVersion`. An unreadable one is
 * never replaced.
 */
function requireReplaceable(entry: CatalogEntry, baseVersion: Request["baseVersion"]): void {
  if (!entry.path) throw new TillerError("readOnly", `The ${labelOf(entry)} is built in. Save it under a new name.`);
  let problems = entry.problems;
  if (entry.definition) problems = baseVersion ? [] : ownProblemsOf(entry.definition);
  const [problem] = problems;
  if (problem)
    throw new TillerError("invalidDefinition", `${entry.path} is not replaced, as it is broken. ${problem.message}`);
}

/** The changes that make other definitions refer to the new name. */
async function renameReferences(
  services: Services,
  catalog: Catalog,
  from: CatalogEntry,
  to: string,
): Promise<ProposedChange[]> {
  const changes = [];
  for (const { path, definition } of new Set(catalog.referencesTo(from).map((user) => catalog.require(user)))) {
    if (!path || !definition) continue;
    const change = await deletionOf(services, path);
    changes.push({ ...change, after: await checkedText(withRenamed(definition, from, to), change) });
  }
  return changes;
}
