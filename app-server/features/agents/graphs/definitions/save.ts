// What saving a definition would write. A person's save and an assistant's proposal both come through here.

import { dirname, join } from "node:path";
import { TaskName } from "../../../../../shared/features/delegation/task-name";
import type { Definition, DefinitionProblem } from "../../../../../shared/features/graphs/definitions";
import { TillerError } from "../../../../../shared/protocol/errors";
import type { Params } from "../../../../../shared/protocol/methods";
import type { ProposedChange } from "../../../../../shared/protocol/proposal";
import { changeOf } from "../../../../core/proposals/file";
import type { Services } from "../../../../core/services";
import { MAX_SETTINGS_BYTES } from "../../../../platform/settings/file-cache";
import type { Catalog, Entry } from "./catalog";
import { textOfDefinition } from "./file-format";
import { keyOf, labelOf, withRenamed } from "./references";
import { ownProblemsOf, problemsOf } from "./validate";

type Request = Omit<Params<"definition/save">, "cwd">;

/** A draft that is being renamed stands in for the saved one, so that a cycle through the old name shows. */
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
  const [taken, isRenamed] = [catalog.find(definition), keyOf({ kind, name: previousName }) !== keyOf(definition)];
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
      `"${name}" is no name: use up to 64 letters, digits, dots, dashes and underscores.`,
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
  if (created.before !== null) throw new TillerError("alreadyExists", `${path} is there already. Choose another name.`);
  return old && previous ? [created, old, ...(await followRename(services, catalog, previous, name))] : [created];
}

/** A file that could not be read again is not written. */
async function checkedText(definition: Definition, file: Pick<ProposedChange, "path" | "before">): Promise<string> {
  const text = await textOfDefinition(definition, file);
  if (Buffer.byteLength(text) <= MAX_SETTINGS_BYTES) return text;
  throw new TillerError("limit", `The file of the ${labelOf(definition)} would be over 1 MiB. Nothing was written.`);
}

/** Why it cannot be deleted, if something still refers to it. */
export function deletionProblems(catalog: Catalog, named: Pick<Entry, "kind" | "name">): string[] {
  const users = new Set(catalog.referencesTo(named).map(labelOf));
  return users.size ? [`It is used by ${[...users].join(", ")}.`] : [];
}

export function fileToDelete(catalog: Catalog, named: Pick<Entry, "kind" | "name">): string {
  const { path } = catalog.require(named);
  if (path) return path;
  throw new TillerError("readOnly", `The ${labelOf(named)} is built in, and cannot be deleted.`);
}

/** Through a link it is the file itself that is meant. */
export async function deletionOf({ environment }: Services, link: string): Promise<ProposedChange> {
  const { path } = await environment.resolve({ from: link, path: link });
  return changeOf(environment, dirname(path), path, null);
}

/** A file with faults is replaced only by someone who has opened it, and one that cannot be read by nobody. */
function requireReplaceable(entry: Entry, baseVersion: Request["baseVersion"]): void {
  if (!entry.path) throw new TillerError("readOnly", `The ${labelOf(entry)} is built in. Save it under a new name.`);
  const [problem] = !entry.definition ? entry.problems : baseVersion ? [] : ownProblemsOf(entry.definition);
  if (problem)
    throw new TillerError("invalidDefinition", `${entry.path} is not replaced, as it is broken. ${problem.message}`);
}

async function followRename(services: Services, catalog: Catalog, from: Entry, to: string): Promise<ProposedChange[]> {
  const changes = [];
  for (const { path, definition } of new Set(catalog.referencesTo(from).map((user) => catalog.require(user)))) {
    if (!path || !definition) continue;
    const change = await deletionOf(services, path);
    changes.push({ ...change, after: await checkedText(withRenamed(definition, from, to), change) });
  }
  return changes;
}
