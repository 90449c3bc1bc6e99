import { isDeepStrictEqual } from "node:util";
import type { TriggerSettings } from "../../../../shared/features/triggers/settings";
import type { Services } from "../../../core/services";
import { Claims, type ClaimTable } from "../../../platform/store/claims";
import type { StoredTrigger } from "../../../platform/store/triggers";
import type { Speculate } from "../speculation";
import { automationPause } from "../spend";
import { brokenSources, type SourceState } from "./config";
import { HELD_FOR_BUDGET } from "./delivery";
import type { EchoFilter } from "./echo-filter";
import type { Ingest } from "./incoming";
import { Intake } from "./intake";
import { recordPause } from "./pauses";
import { Pipeline } from "./pipeline";
import { ProjectLocator } from "./project-locator";
import type { Sources } from "./sources";

const DAY_MS = 86_400_000;
const KEPT_DAYS = 90;

/** A pending trigger is claimed by its `holder`. They are listed oldest first, which is the order of their delivery. */
const PENDING_TRIGGERS: ClaimTable<StoredTrigger> = {
  async list({ triggers }) {
    const pending = (await triggers.find({ fates: ["pending"] })).reverse();
    return pending.map((work) => ({
      key: work.triggerId,
      host: work.holder === HELD_FOR_BUDGET ? null : work.holder,
      work,
    }));
  },
  put: ({ triggers }, { host, work }) => triggers.put({ ...work, holder: host ?? HELD_FOR_BUDGET, reason: "" }),
};

/**
 * Everything that this process does with triggers. It is created when the first trigger arrives, or when a source is
 * set up.
 */
export class TriggerService {
  readonly locator: ProjectLocator;
  readonly pipeline: Pipeline;
  readonly ingest: Ingest = (incoming) => this.intake.take(incoming);
  private readonly intake: Intake;
  private loading: Promise<Sources> | undefined;
  private sources: Sources | undefined;
  private synced: { settings: TriggerSettings; done: Promise<void> } | undefined;
  private recorded: TriggerSettings | undefined;
  private tidiedAt = 0;

  constructor(
    private readonly services: Services,
    echoFilter: EchoFilter,
    speculate: Speculate,
    private readonly runsSources: () => boolean,
    readonly onChange: () => void,
  ) {
    this.locator = new ProjectLocator(services);
    this.pipeline = new Pipeline(services, speculate, onChange);
    this.intake = new Intake(services, this.locator, echoFilter, (trigger, { burstSeconds }) => {
      if (trigger.fate === "pending") this.pipeline.add(trigger, burstSeconds);
      onChange();
    });
  }

  /** Takes over the triggers that a dead process left pending or that a pause held back, and deletes old ones. */
  async takeOverPending(): Promise<void> {
    const { store } = this.services;
    // With a broken settings file the triggers are taken over all the same, and fail with its error.
    const isPaused = await automationPause(this.services).catch(() => undefined);
    const adopted = isPaused ? [] : await new Claims(this.services, PENDING_TRIGGERS).takeOver();
    for (const trigger of adopted) this.pipeline.add(trigger, 0);
    if (Date.now() - this.tidiedAt < DAY_MS) return;
    this.tidiedAt = Date.now();
    await store.write(({ triggers }) => triggers.forgetBefore(Date.now() - KEPT_DAYS * DAY_MS));
  }

  /** Starts and stops sources to match the settings, and returns the status of each. */
  async statuses(): Promise<SourceState[]> {
    const { settings, warnings } = await this.services.locks.run("trigger pauses", async () => {
      const user = await this.services.settings.user();
      await this.recordPauses(user.settings.triggers);
      return user;
    });
    return [...(await this.sync(settings.triggers ?? {})), ...brokenSources(warnings)];
  }

  private async recordPauses(settings: TriggerSettings | undefined): Promise<void> {
    if (isDeepStrictEqual(settings, this.recorded)) return;
    for (const [name, { paused = false }] of Object.entries(settings?.sources ?? {}))
      await recordPause(this.services.store, name, paused);
    this.recorded = settings;
  }

  private async sync(settings: TriggerSettings): Promise<SourceState[]> {
    if (!this.runsSources()) {
      if (this.synced) await this.sources?.sync({});
      this.synced = undefined;
      return Object.entries(settings.sources ?? {}).map(([name, { kind = "script", project = null }]) => {
        return {
          name,
          kind,
          project,
          detail: `Sources run ${this.services.cluster ? "on one of the worker nodes" : "in the daemon"}, and this is another process.`,
          problem: null,
        };
      });
    }
    this.loading ??= import("./sources").then(({ Sources }) => new Sources(this.services, this.ingest, this.onChange));
    this.sources = await this.loading;
    if (!this.synced || !isDeepStrictEqual(settings, this.synced.settings))
      this.synced = { settings, done: this.sources.sync(settings).then(this.onChange) };
    await this.synced.done;
    return this.sources.statuses();
  }

  hasRunningSources(): boolean {
    return Boolean(this.sources?.isRunning());
  }

  async close(): Promise<void> {
    await (await this.loading)?.close();
    await this.intake.idle();
    await this.pipeline.close();
  }
}
