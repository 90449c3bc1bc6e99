import { basename, join } from "node:path";
import type {
  Definition,
  DefinitionEntry,
  DefinitionKind,
  Reference,
  TargetRef,
} from "../../../../../shared/features/graphs/definitions";
import { isKind, messageOf, TillerError } from "../../../../../shared/protocol/errors";
import type { Services } from "../../../../core/services";
import { requireFolder, within } from "../../../../platform/environment/paths";
import {
  configDirectoriesOf,
  requireInsideProject,
  type ConfigDirectory,
} from "../../../../platform/settings/config-directories";
import type { Settings } from "../../../../platform/settings/schema";
import { loadDefinitions as loadAgents } from "../../delegation";
import { BUILT_IN_DEFINITIONS } from "./built-in";
import { parseDefinition } from "./file-format";
import { FILE_SCHEMAS, type FileKind } from "./file-schemas";
import { isUseOf, keyOf, labelOf, modelRefOf, usesOf } from "./references";

/** Its problems are only those of reading it. */
export type Entry = Omit<DefinitionEntry, "version">;
type Named = Pick<TargetRef, "kind" | "name">;

/** The definitions that hold in a folder at one moment. Of two with one kind and name, the first holds, even if broken. */
export class Catalog {
  private readonly byKey = new Map<string, Entry>();

  constructor(
    private readonly services: Services,
    readonly cwd: string,
    readonly settings: Settings,
    entries: Entry[],
  ) {
    for (const entry of entries) if (!this.find(entry)) this.byKey.set(keyOf(entry), entry);
  }

  /** `rootId` is a session, whose lent agents count too. */
  static async load(services: Services, folder: string, rootId?: string): Promise<Catalog> {
    const { home, workspaces, environment, settings } = services;
    const cwd = await requireFolder(environment, folder);
    const directories = configDirectoriesOf(home, await workspaces.folders(environment, [cwd]));
    const entries = await agentEntries(services, cwd, directories, rootId);
    // Other agents keep files of their own formats under such names.
    for (const directory of directories.filter(({ path }) => basename(path) !== ".claude"))
      for (const kind of Object.keys(FILE_SCHEMAS) as FileKind[])
        entries.push(...(await fileEntries(services, directory, kind)));
    entries.push(...BUILT_IN_DEFINITIONS.map((definition) => entryOf(definition, "builtIn", null)));
    return new Catalog(services, cwd, (await settings.user()).settings, entries);
  }

  get entries(): Entry[] {
    return [...this.byKey.values()];
  }

  find(named: Named): Entry | undefined {
    return this.byKey.get(keyOf(named));
  }

  require(named: Named): Entry {
    const entry = this.find(named);
    if (entry) return entry;
    const others = this.entries.filter(({ kind }) => kind === named.kind).map(({ name }) => name);
    throw new TillerError("notFound", `There is no ${labelOf(named)}. There are: ${others.join(", ") || "none"}.`);
  }

  /** As it would be with these saved, and without `gone`. */
  with(definitions: Definition[], gone?: Entry): Catalog {
    const drafts = definitions.map((definition) => entryOf(definition, "project", null));
    return new Catalog(this.services, this.cwd, this.settings, [
      ...drafts,
      ...this.entries.filter((one) => one !== gone),
    ]);
  }

  /** An answer with a file left out could be a wrong "none". */
  referencesTo(wanted: Named): Reference[] {
    return this.entries.flatMap((entry) => {
      const { kind, name, definition, problems } = entry;
      if (keyOf(entry) === keyOf(wanted)) return [];
      if (!definition)
        throw new TillerError("invalidDefinition", `What uses ${wanted.name} is not known. ${problems[0]?.message}`);
      return usesOf(definition).flatMap((use) =>
        isUseOf(use, wanted) ? { kind, name, nodeId: use.nodeId, field: use.field } : [],
      );
    });
  }

  modelProblem(target: TargetRef): string | undefined {
    try {
      return void this.services.models.find(this.settings, modelRefOf(target));
    } catch (error) {
      // A tier with no model behind it yet is a matter of this machine's setup.
      return isKind(error, "noModel") ? undefined : messageOf(error);
    }
  }
}

function entryOf(definition: Definition, scope: Entry["scope"], path: string | null): Entry {
  return { kind: definition.kind, name: definition.name, scope, path, definition, problems: [] };
}

function brokenEntry(kind: DefinitionKind, scope: Entry["scope"], path: string, message: string): Entry {
  const name = basename(path).replace(/\.\w+$/, "");
  return { kind, name, scope, path, definition: null, problems: [{ kind: "invalidDefinition", message }] };
}

function scopeOf(directory: ConfigDirectory | undefined): Entry["scope"] {
  return !directory ? "builtIn" : directory.project ? "project" : "user";
}

async function agentEntries(
  services: Services,
  cwd: string,
  directories: ConfigDirectory[],
  rootId?: string,
): Promise<Entry[]> {
  const { items, unreadable } = await loadAgents(services, services.environment, [cwd], rootId);
  const shelfOf = (file: string): ConfigDirectory | undefined =>
    directories.find(({ path }) => file.startsWith(path) && within(path, file));
  return [
    ...items.map(({ source, ...agent }) =>
      entryOf({ kind: "agent", ...agent }, scopeOf(shelfOf(source)), shelfOf(source) ? source : null),
    ),
    ...unreadable.map(({ path, message }) => brokenEntry("agent", scopeOf(shelfOf(path)), path, message)),
  ];
}

async function fileEntries(
  { files, environment }: Services,
  directory: ConfigDirectory,
  kind: FileKind,
): Promise<Entry[]> {
  const folder = join(directory.path, `${kind}s`);
  const entries = [];
  for (const name of (await environment.listFolder({ path: folder })).filter((one) => /^[^.].*\.json$/i.test(one))) {
    const path = join(folder, name);
    try {
      await requireInsideProject(environment, path, directory);
      const definition = await files.read(environment, path, (_, text) => parseDefinition(kind, path, text));
      if (definition) entries.push(entryOf(definition, scopeOf(directory), path));
    } catch (error) {
      entries.push(brokenEntry(kind, scopeOf(directory), path, messageOf(error)));
    }
  }
  return entries;
}
