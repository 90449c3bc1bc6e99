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
import { tierHint } from "../../../../platform/settings/spelling";
import { loadDefinitions as loadAgents } from "../../delegation";
import { BUILT_IN_DEFINITIONS } from "./built-in";
import { parseDefinition } from "./file-format";
import { FILE_SCHEMAS, type FileKind } from "./file-schemas";
import { isUseOf, keyOf, labelOf, modelRefOf, usesOf } from "./references";

/** A definition in the catalog. Its `problems` are only those of reading its file, as it has not been validated. */
export type CatalogEntry = Omit<DefinitionEntry, "version" | "warnings"> & {
  /** The warnings about an agent's file. */
  warnings?: string[];
};
type Named = Pick<TargetRef, "kind" | "name">;

/**
 * The definitions available in a folder at one moment. Of two with the same kind and name the first wins, even if it is
 * broken.
 */
export class Catalog {
  private readonly byKey = new Map<string, CatalogEntry>();

  constructor(
    private readonly services: Services,
    readonly cwd: string,
    readonly settings: Settings,
    entries: CatalogEntry[],
  ) {
    for (const entry of entries) if (!this.find(entry)) this.byKey.set(keyOf(entry), entry);
  }

  /** If `rootId` names a session, the agents that a client has added to that session are included. */
  static async load(services: Services, folder: string, rootId?: string): Promise<Catalog> {
    const { home, workspaces, environment, settings } = services;
    const cwd = await requireFolder(environment, folder);
    const directories = configDirectoriesOf(home, await workspaces.folders(environment, [cwd]));
    const entries = await agentEntries(services, cwd, directories, rootId);
    // Other coding agents keep files in their own formats in folders such as `.claude/workflows`.
    for (const directory of directories.filter(({ path }) => basename(path) !== ".claude"))
      for (const kind of Object.keys(FILE_SCHEMAS) as FileKind[])
        entries.push(...(await fileEntries(services, directory, kind)));
    entries.push(...BUILT_IN_DEFINITIONS.map((definition) => entryOf(definition, "builtIn", null)));
    return new Catalog(services, cwd, (await settings.user()).settings, entries);
  }

  get entries(): CatalogEntry[] {
    return [...this.byKey.values()];
  }

  find(named: Named): CatalogEntry | undefined {
    return this.byKey.get(keyOf(named));
  }

  namesOf(kind: Named["kind"]): string[] {
    return this.entries.filter((entry) => entry.kind === kind).map(({ name }) => name);
  }

  require(named: Named): CatalogEntry {
    const entry = this.find(named);
    if (entry) return entry;
    const others = this.namesOf(named.kind);
    throw new TillerError("notFound", `There is no ${labelOf(named)}. There are: ${others.join(", ") || "none"}.`);
  }

  /** The catalog as it would be if `definitions` were saved and `removed` were deleted. */
  with(definitions: Definition[], removed?: CatalogEntry): Catalog {
    const drafts = definitions.map((definition) => entryOf(definition, "project", null));
    return new Catalog(this.services, this.cwd, this.settings, [
      ...drafts,
      ...this.entries.filter((one) => one !== removed),
    ]);
  }

  /**
   * Finds what uses a definition. It throws if another file is broken, since skipping that file could wrongly report no
   * uses.
   */
  referencesTo(wanted: Named): Reference[] {
    return this.entries.flatMap((entry) => {
      const { kind, name, definition, problems } = entry;
      if (keyOf(entry) === keyOf(wanted)) return [];
      if (!definition)
        throw new TillerError("invalidDefinition", `Cannot tell what uses ${wanted.name}. ${problems[0]?.message}`);
      return usesOf(definition).flatMap((use) =>
        isUseOf(use, wanted) ? { kind, name, nodeId: use.nodeId, field: use.field } : [],
      );
    });
  }

  modelProblem(target: TargetRef): string | undefined {
    try {
      this.services.models.find(this.settings, modelRefOf(target));
      return undefined;
    } catch (error) {
      // A tier that has no model yet is a gap in this machine's setup, and not a fault of the definition.
      return isKind(error, "noModel") ? undefined : messageOf(error) + tierHint(modelRefOf(target));
    }
  }
}

function entryOf(definition: Definition, scope: CatalogEntry["scope"], path: string | null): CatalogEntry {
  return { kind: definition.kind, name: definition.name, scope, path, definition, problems: [] };
}

function brokenEntry(kind: DefinitionKind, scope: CatalogEntry["scope"], path: string, message: string): CatalogEntry {
  const name = basename(path).replace(/\.\w+$/, "");
  return { kind, name, scope, path, definition: null, problems: [{ kind: "invalidDefinition", message }] };
}

function scopeOf(directory: ConfigDirectory | undefined): CatalogEntry["scope"] {
  if (!directory) return "builtIn";
  return directory.project ? "project" : "user";
}

async function agentEntries(
  services: Services,
  cwd: string,
  directories: ConfigDirectory[],
  rootId?: string,
): Promise<CatalogEntry[]> {
  const { items, unreadable, warnings } = await loadAgents(services, services.environment, [cwd], rootId);
  const directoryOf = (file: string): ConfigDirectory | undefined =>
    directories.find(({ path }) => file.startsWith(path) && within(path, file));
  return [
    ...items.map(({ source, ...agent }) => ({
      ...entryOf({ kind: "agent", ...agent }, scopeOf(directoryOf(source)), directoryOf(source) ? source : null),
      warnings: warnings.get(source),
    })),
    ...unreadable.map(({ path, message }) => brokenEntry("agent", scopeOf(directoryOf(path)), path, message)),
  ];
}

async function fileEntries(
  { files, environment }: Services,
  directory: ConfigDirectory,
  kind: FileKind,
): Promise<CatalogEntry[]> {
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
