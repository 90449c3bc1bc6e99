// The methods that list, save and pause sources.

import { isDeepStrictEqual } from "node:util";
import type { SourceStatus } from "../../../../shared/features/triggers/protocol";
import type { TriggerSettings, TriggerSource } from "../../../../shared/features/triggers/settings";
import { TillerError } from "../../../../shared/protocol/errors";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { SettingsEdit } from "../../../platform/settings/edit";
import { brokenSources } from "./config";
import { recordPause } from "./pauses";
import type { TriggerService } from "./service";
import { checkSchedule } from "./sources/schedule";

type SourceMethod = `trigger/${"sources" | "saveSource" | "pauseSource" | "checkSchedule"}`;

export function sourceHandlers({ settings, store }: Services, service: TriggerService): Pick<Handlers, SourceMethod> {
  async function list(): Promise<{ items: SourceStatus[] }> {
    const states = await service.statuses();
    const { triggers } = (await settings.user()).settings;
    const items = states.map((state) => {
      const source = sourceNamed(triggers, state.name) ?? null;
      const isTimed = source?.kind === "schedule" && !source.paused && !state.problem;
      return {
        ...state,
        isPaused: Boolean(source?.paused),
        task: source?.text ?? null,
        nextAt: (isTimed && checkSchedule(source).nextTimes[0]) || null,
        settings: source,
      };
    });
    return { items };
  }

  /** A source whose settings have a mistake is in the file, but not in the parsed settings. */
  async function mistakeIn(name: string): Promise<string | undefined> {
    const broken = brokenSources((await settings.user()).warnings);
    return broken.find((source) => source.name.toLowerCase() === name.toLowerCase())?.problem ?? undefined;
  }

  return {
    "trigger/sources": list,
    "trigger/checkSchedule": async (schedule) => checkSchedule(schedule),

    async "trigger/saveSource"({ name, source, base }) {
      const isBroken = Boolean(await mistakeIn(name));
      await settings.edit(({ triggers }) => {
        const saved = sourceNamed(triggers, name);
        if (base === null && (saved || isBroken))
          throw new TillerError("alreadyExists", `There is a source "${name}" already. Choose another name.`);
        if (source && saved) return editsOf(name, base ?? saved, source, saved);
        if (source && base && isBroken)
          throw new TillerError(
            "conflict",
            `The source "${name}" has a mistake in the settings file. Fix that first.`,
            [],
          );
        return source || saved || isBroken ? [{ path: pathOf(name), value: source ?? undefined }] : [];
      });
      // A source that is added again later does not catch up either.
      if (!source) await recordPause(store, name, true);
      return list().finally(service.onChange);
    },

    async "trigger/pauseSource"({ name, paused = true }) {
      const mistake = await mistakeIn(name);
      if (mistake) throw new TillerError("invalidSettings", mistake);
      await settings.edit(({ triggers }) => {
        if (sourceNamed(triggers, name)) return [{ path: [...pathOf(name), "paused"], value: paused || undefined }];
        throw new TillerError("notFound", `There is no source "${name}". List them with trigger/sources.`);
      });
      return list().finally(service.onChange);
    },
  };
}

function sourceNamed({ sources = {} }: TriggerSettings = {}, name: string): TriggerSource | undefined {
  if (Object.hasOwn(sources, name)) return sources[name];
  return Object.entries(sources).find(([known]) => known.toLowerCase() === name.toLowerCase())?.[1];
}

function pathOf(name: string): string[] {
  return ["triggers", "sources", name];
}

/** Writes the fields in which `edited` differs from `base`, unless someone else has changed one of those too. */
function editsOf(name: string, base: TriggerSource, edited: TriggerSource, saved: TriggerSource): SettingsEdit[] {
  const keys = Object.keys({ ...edited, ...base }) as (keyof TriggerSource)[];
  const changed = keys.filter((key) => ![base[key], saved[key]].some((old) => isDeepStrictEqual(old, edited[key])));
  const clash = changed.find((key) => !isDeepStrictEqual(base[key], saved[key]));
  if (clash)
    throw new TillerError(
      "conflict",
      `Someone has changed \`${clash}\` of the source "${name}" meanwhile. Nothing was saved.`,
      [],
    );
  return changed.map((key) => ({ path: [...pathOf(name), key], value: edited[key] }));
}
