import { randomUUID } from "node:crypto";
import type {
  Definition,
  DefinitionEntry,
  definitionMethods,
  TargetRef,
} from "../../../../../shared/features/graphs/definitions";
import { requireConfirmation, TillerError } from "../../../../../shared/protocol/errors";
import type { Result } from "../../../../../shared/protocol/methods";
import type { ProposedChange } from "../../../../../shared/protocol/proposal";
import { readEditorState } from "../../../../core/files/buffers";
import { writesOf } from "../../../../core/proposals/file";
import type { Handlers } from "../../../../core/server";
import type { Services } from "../../../../core/services";
import { readText } from "../../../../platform/environment/text";
import { MAX_SETTINGS_BYTES } from "../../../../platform/settings/file-cache";
import { Catalog, type CatalogEntry } from "./catalog";
import { groupLinksBy, reachableFrom } from "./edges";
import { keyOf, modelTarget, usesOf } from "./references";
import { changesToSave, deletionOf, deletionProblems, draftProblems, fileToDelete } from "./save";
import { problemsOf, requireNoProblems } from "./validate";
import { warningsOf } from "./warnings";

/** The unsaved definition that is open on the Agents page, by folder. */
export type Drafts = Map<string, Definition>;

export function handlers(services: Services, drafts: Drafts): Pick<Handlers, keyof typeof definitionMethods> {
  const { environment } = services;
  /** Changes are made one at a time, since two saves at once could create a cycle that neither of them sees. */
  const withLockedCatalog = <T>(cwd: string, work: (catalog: Catalog) => Promise<T>): Promise<T> =>
    services.locks.run("definitions", async () => work(await Catalog.load(services, cwd)));

  async function withVersionAndProblems(entry: CatalogEntry, catalog: Catalog): Promise<DefinitionEntry> {
    const { path, definition } = entry;
    const problems = definition ? problemsOf(definition, catalog) : entry.problems;
    const file =
      definition && path ? await readText(environment, { from: path, path, maxBytes: MAX_SETTINGS_BYTES }) : null;
    return {
      ...entry,
      version: file?.version ?? null,
      problems,
      warnings: definition ? await warningsOf(definition, catalog, problems) : [],
    };
  }

  async function write(changes: ProposedChange[]): Promise<void> {
    for (const { path } of changes)
      if ((await readEditorState(environment, path)).buffer)
        throw new TillerError("conflict", `${path} has unsaved edits in your editor. Nothing was written.`, []);
    await environment.writeFiles({ callId: randomUUID(), writes: writesOf(changes) });
  }

  return {
    async "definition/list"({ cwd }) {
      const catalog = await Catalog.load(services, cwd);
      return {
        items: await Promise.all(catalog.entries.map((entry) => withVersionAndProblems(entry, catalog))),
        configs: services.models.available(catalog.settings).map(({ name }) => name),
      };
    },

    async "definition/check"({ cwd, isUnsaved, ...draft }) {
      const { definition, previousName = definition.name } = draft;
      const catalog = await Catalog.load(services, cwd);
      if (isUnsaved) drafts.set(catalog.cwd, definition);
      if (isUnsaved === false) drafts.delete(catalog.cwd);
      const models = modelsOf(services, catalog).map((targetRef) => ({ targetRef }));
      const problems = draftProblems(catalog, draft);
      return {
        problems,
        warnings: await warningsOf(definition, catalog, problems),
        targets: [...nestingTargetsOf(keyOf({ kind: definition.kind, name: previousName }), catalog), ...models],
      };
    },

    "definition/save": ({ cwd, ...request }) =>
      withLockedCatalog(cwd, async (catalog) => {
        requireNoProblems(draftProblems(catalog, request));
        await write(await changesToSave(services, catalog, request));
        drafts.delete(catalog.cwd);
        const now = await Catalog.load(services, cwd);
        return { entry: await withVersionAndProblems(now.require(request.definition), now) };
      }),

    "definition/references": async ({ cwd, ...named }) => ({
      items: (await Catalog.load(services, cwd)).referencesTo(named),
    }),

    "definition/delete": ({ cwd, confirm, force, ...named }) =>
      withLockedCatalog(cwd, async (catalog) => {
        const path = fileToDelete(catalog, named);
        const [problem] = force ? [] : deletionProblems(catalog, named);
        if (problem) throw new TillerError("conflict", `${problem} Nothing was deleted.`, []);
        requireConfirmation(confirm, `deletes ${path}`);
        await write([await deletionOf(services, path)]);
        return {};
      }),
  };
}

export function modelsOf({ models }: Services, { settings }: Catalog): TargetRef[] {
  const refs = models
    .available(settings)
    .flatMap((provider) =>
      [...models.catalogue.suggestionsOf(provider), ...Object.keys(provider.models ?? {})].map(
        (model) => `${provider.name}/${model}`,
      ),
    );
  return [...new Set([models.main(settings) ?? [], Object.values(settings.tiers ?? {}), refs].flat())].map(modelTarget);
}

/** The definitions that the one with this key could nest, each with the reason if it cannot. */
function nestingTargetsOf(key: string, { entries }: Catalog): Result<"definition/check">["targets"] {
  const usedByLinks = entries.flatMap((entry) =>
    entry.definition && entry.kind !== "agent"
      ? usesOf(entry.definition).map(({ target }) => ({ from: keyOf(target), to: keyOf(entry) }))
      : [],
  );
  const containers = reachableFrom(key, groupLinksBy(usedByLinks, "from"));
  function reasonDisabled(entry: CatalogEntry): string | undefined {
    if (!entry.definition) return "Its file is broken";
    return containers.has(keyOf(entry)) ? "It would make a cycle" : undefined;
  }
  return entries
    .filter((entry) => keyOf(entry) !== key)
    .map((entry) => ({
      targetRef: { kind: entry.kind, name: entry.name },
      disabled: reasonDisabled(entry),
    }));
}
