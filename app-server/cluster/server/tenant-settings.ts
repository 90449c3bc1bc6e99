// A tenant's settings are the operator's choice of models, the tenant's caps, and what its users have set through methods.

import { TillerError } from "../../../shared/protocol/errors";
import type { PubSub } from "../../core/backend";
import { withEdits, type SettingsEdit } from "../../platform/settings/edit";
import { parseSettings, type ParsedSettings } from "../../platform/settings/formats";
import type { Settings } from "../../platform/settings/schema";
import type { UserSettings } from "../../platform/settings/settings-files";
import type { Store } from "../../platform/store/store";
import type { Caps } from "../database/tenants";

const KEY = "settings";
const NAME = "your settings on the server";
const FRESH_MS = 1000;

const FROM_OPERATOR = [
  "model",
  "tiers",
  "effort",
  "providers",
  "network",
  "autoCompact",
  "autoTitle",
  "checkpoints",
  "watchdog",
] as const;
const FROM_TENANT = ["permissions", "memory", "buddy", "triggers", "initiative"] as const;
/** The other kinds of trigger source would open a port, read files or run a command on a worker node's own host. */
const SOURCE_KINDS = [undefined, "script", "editorTasks", "schedule"];

export class TenantSettings implements UserSettings {
  readonly userFile = "";
  private last: { at: number; read: Promise<ParsedSettings> } | undefined;
  private readonly listeners: ((settings: Settings) => void)[] = [];

  constructor(
    private readonly operator: UserSettings,
    private readonly store: Store,
    private readonly pubSub: PubSub,
    private readonly home: string,
    private readonly caps: () => Promise<Caps>,
  ) {
    pubSub.subscribe(({ type }) => {
      if (type === "settings") this.last = undefined;
    });
  }

  onChange(listener: (settings: Settings) => void): void {
    this.listeners.push(listener);
  }

  user(): Promise<ParsedSettings> {
    if (!this.last || Date.now() - this.last.at > FRESH_MS) this.last = { at: Date.now(), read: this.read() };
    return this.last.read;
  }

  async layers(): Promise<(ParsedSettings & { file: string })[]> {
    const permissions = (await this.operator.user()).settings.permissions?.filter(
      ({ behavior }) => behavior !== "allow",
    );
    return [
      { file: "the operator's settings", warnings: [], settings: { permissions } },
      { file: NAME, ...(await this.user()) },
    ];
  }

  async realPaths(): Promise<{ home: string; settingsFile: string }> {
    return { home: this.home, settingsFile: `${this.home}/settings.json` };
  }

  async edit(editsFor: (settings: Settings) => SettingsEdit[]): Promise<void> {
    await this.store.write(async ({ documents }) => {
      const before = (await documents.get<Settings>(KEY)) ?? {};
      const { settings } = parseSettings(NAME, withEdits(JSON.stringify(before), editsFor(before)));
      if (Object.values(settings.triggers?.sources ?? {}).some(({ kind }) => !SOURCE_KINDS.includes(kind)))
        throw new TillerError(
          "forbidden",
          "On a team server, a tenant's sources are schedules, scripts and editor tasks.",
        );
      await documents.put(KEY, pick(settings, FROM_TENANT));
    });
    this.last = undefined;
    this.pubSub.publish({ type: "settings" });
  }

  private async read(): Promise<ParsedSettings> {
    const [{ settings: operator }, own, { tokens, usd, steps }] = await Promise.all([
      this.operator.user(),
      this.store.documents.get<Settings>(KEY),
      this.caps(),
    ]);
    const settings: Settings = {
      ...pick(operator, FROM_OPERATOR),
      ...own,
      maxConcurrentSessions: steps,
      maxConcurrentAgents: steps,
      spendCaps: { ...operator.spendCaps, ...((tokens ?? usd) !== undefined && { day: { tokens, usd } }) },
    };
    for (const listener of this.listeners) listener(settings);
    return { settings, warnings: [] };
  }
}

function pick(settings: Settings, keys: readonly (keyof Settings)[]): Settings {
  return Object.fromEntries(keys.flatMap((key) => (key in settings ? [[key, settings[key]]] : [])));
}
