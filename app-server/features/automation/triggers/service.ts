import { isDeepStrictEqual } from "node:util";
import type { SourceStatus } from "../../../../shared/features/triggers/protocol";
import type { TriggerSettings } from "../../../../shared/features/triggers/settings";
import type { Services } from "../../../core/services";
import { Claims, type ClaimTable } from "../../../platform/store/claims";
import type { StoredTrigger } from "../../../platform/store/triggers";
import type { Speculate } from "../speculation";
import { automationPause } from "../spend";
import { brokenSources } from "./config";
import { KEPT } from "./delivery";
import type { Echoes } from "./echoes";
import type { Ingest } from "./incoming";
import { Intake } from "./intake";
import { Pipeline } from "./pipeline";
import { Places } from "./places";
import type { Sources } from "./sources";

const DAY_MS = 86_400_000;
const KEPT_DAYS = 90;

/** A pending trigger is claimed by its `holder`. They are listed oldest first, which is the order of their delivery. */
const PENDING_TRIGGERS: ClaimTable<StoredTrigger> = {
  async list({ triggers }) {
    const pending = (await triggers.find({ fates: ["pending"] })).reverse();
    return pending.map((work) => ({ key: work.triggerId, host: work.holder === KEPT ? null : work.holder, work }));
  },
  put: ({ triggers }, { host, work }) => triggers.put({ ...work, holder: host ?? KEPT, reason: "" }),
};

/** All that this process does with triggers. It is made when the first one comes, or a source is set up. */
export class TriggerService {
  readonly places: Places;
  readonly pipeline: Pipeline;
  readonly ingest: Ingest = (incoming) => this.intake.take(incoming);
  private readonly intake: Intake;
  private loading: Promise<Sources> | undefined;
  private sources: Sources | undefined;
  private synced: { settings: TriggerSettings; done: Promise<void> } | undefined;
  private tidiedAt = 0;

  constructor(
    private readonly services: Services,
    echoes: Echoes,
    speculate: Speculate,
    private readonly runsSources: () => boolean,
    private readonly onChange: () => void,
  ) {
    this.places = new Places(services);
    this.pipeline = new Pipeline(services, speculate, onChange);
    this.intake = new Intake(services, this.places, echoes, (trigger, { burstSeconds }) => {
      if (trigger.fate === "pending") this.pipeline.add(trigger, burstSeconds);
      onChange();
    });
  }

  /** Takes over what a process that has ended left pending or a pause has kept, and forgets what is old. */
  async tend(): Promise<void> {
    const { store } = this.services;
    // With a broken settings file the triggers are taken over all the same, and fail with its error.
    const isPaused = await automationPause(this.services).catch(() => undefined);
    const adopted = isPaused ? [] : await new Claims(this.services, PENDING_TRIGGERS).takeOver();
    for (const trigger of adopted) this.pipeline.add(trigger, 0);
    if (Date.now() - this.tidiedAt < DAY_MS) return;
    this.tidiedAt = Date.now();
    await store.write(({ triggers }) => triggers.forgetBefore(Date.now() - KEPT_DAYS * DAY_MS));
  }

  /** Brings the sources in line with the settings. */
  async statuses(): Promise<SourceStatus[]> {
    const { settings, warnings } = await this.services.settings.user();
    return [...(await this.sync(settings.triggers ?? {})), ...brokenSources(warnings)];
  }

  private async sync(settings: TriggerSettings): Promise<SourceStatus[]> {
    if (!this.runsSources()) {
      if (this.synced) await this.sources?.sync({});
      this.synced = undefined;
      return Object.entries(settings.sources ?? {}).map(([name, { kind = "script", project = null }]) => {
        return {
          name,
          kind,
          project,
          detail: `Sources run ${this.services.cluster ? "on one of the workers" : "in the daemon"}, and this is another process.`,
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
