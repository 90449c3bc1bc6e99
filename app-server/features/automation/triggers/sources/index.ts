// The sources that the settings name. They run in the daemon.

import { setTimeout as sleep } from "node:timers/promises";
import type { SourceStatus } from "../../../../../shared/features/triggers/protocol";
import type { TriggerSettings, TriggerSource } from "../../../../../shared/features/triggers/settings";
import { isKind, TillerError } from "../../../../../shared/protocol/errors";
import { KeyedMutex } from "../../../../../shared/util/keyed-mutex";
import type { Services } from "../../../../core/services";
import { requireFolder } from "../../../../platform/environment/paths";
import type { Ingest } from "../incoming";
import { Listener } from "./listener";
import { Part, type SourceContext, type Work } from "./part";

/** A source that is slower to start than this shows as starting, and holds nobody up. */
const START_WAIT_MS = 3000;

const PASSIVE: Partial<Record<SourceStatus["kind"], string>> = {
  script: "What tiller trigger sends under this name",
  editorTasks: "Tasks that fail in the editor",
};

type Role = "webhook" | "polling" | "schedule" | "files";

export class Sources {
  private settings: TriggerSettings = {};
  /** By all that they depend on, so a part whose settings have changed is another part. */
  private readonly parts = new Map<string, Part>();
  private readonly listener = new Listener();
  private readonly mutex = new KeyedMutex();
  private isClosed = false;

  constructor(
    private readonly services: Services,
    private readonly ingest: Ingest,
    private readonly onChange: () => void,
  ) {}

  /** Starts, restarts and stops sources to match. It never rejects: a source that cannot run has a `problem`. */
  async sync(settings: TriggerSettings): Promise<void> {
    await this.mutex.run("sync", () => this.change(this.isClosed ? {} : settings));
    const started = Promise.all([...this.parts.values()].map((part) => part.started));
    await Promise.race([started, sleep(START_WAIT_MS, undefined, { ref: false })]);
  }

  statuses(): SourceStatus[] {
    return Object.entries(this.settings.sources ?? {}).map(([name, source]) => {
      const { kind = "script", project = null } = source;
      const states = rolesOf(source).flatMap((role) => this.stateOf(role, name, source) ?? []);
      const detail = PASSIVE[kind] ?? states.map((state) => state.detail).join(". ");
      const problems = new Set(states.flatMap((state) => state.problem ?? []));
      return { name, kind, project, detail, problem: [...problems].join(" ") || null };
    });
  }

  /** Whether any is running, which keeps the daemon from leaving. */
  isRunning(): boolean {
    return [...this.parts].some(([key, part]) => key !== this.listenerKey() && part.isRunning);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.sync({});
  }

  private async change(settings: TriggerSettings): Promise<void> {
    this.settings = settings;
    const wanted = new Map<string, Work>();
    const { listener, sources = {} } = settings;
    if (listener) wanted.set(this.listenerKey(), (control) => this.listener.run(listener, control));
    for (const [name, source] of Object.entries(sources))
      for (const role of rolesOf(source)) wanted.set(this.keyOf(role, name, source), this.workOf(role, name, source));

    const outdated = [...this.parts].filter(([key]) => !wanted.has(key));
    for (const [key] of outdated) this.parts.delete(key);
    await Promise.all(outdated.map(([, part]) => part.stop()));
    for (const [key, work] of wanted) if (!this.parts.has(key)) this.parts.set(key, new Part(work, this.onChange));
    if (!this.isClosed) this.onChange();
  }

  private workOf(role: Role, name: string, source: TriggerSource): Work {
    const { services } = this;
    const isOutside = role === "webhook" || role === "polling";
    return async (control) => {
      if (!source.project)
        throw new TillerError("invalidSettings", "Give it a `project`: the folder that it is about.");
      const project = await requireFolder(services.environment, source.project).catch((error: unknown) => {
        if (!isKind(error, "folderMissing")) throw error;
        throw new TillerError("folderMissing", `Its project ${source.project} is not a folder.`);
      });
      const context: SourceContext = {
        ...{ ...control, services, name, source, project },
        emit: (occurrence) => this.ingest({ ...occurrence, cwd: project, source: name, isOutside }),
      };
      switch (role) {
        case "webhook":
          return (await import("./webhook")).serveWebhook(context, this.settings.listener && this.listener);
        case "polling":
          return (await import("./github/poll")).pollGitHub(context);
        case "schedule":
          return (await import("./schedule")).runSchedule(context);
        case "files":
          return (await import("./files/watch")).watchFiles(context);
      }
    };
  }

  /** A webhook that is ready does as well as the listener. */
  private stateOf(role: Role, name: string, source: TriggerSource): Pick<Part, "detail" | "problem"> | undefined {
    const part = this.parts.get(this.keyOf(role, name, source));
    const listener = this.parts.get(this.listenerKey());
    if (role !== "webhook" || !listener || !this.listener.hooks.has(name)) return part;
    const { address } = this.listener;
    return address ? { detail: `${address}/hooks/${encodeURIComponent(name)}`, problem: null } : listener;
  }

  /** Rules and limits are the intake's, so a change to them interrupts nothing. */
  private keyOf(role: Role, name: string, source: TriggerSource): string {
    const { ignore, only, policy, permissionMode, burstSeconds, perMinute, ...own } = source;
    return JSON.stringify([role, name, own, role === "webhook" && Boolean(this.settings.listener)]);
  }

  private listenerKey(): string {
    return JSON.stringify(["listener", this.settings.listener]);
  }
}

function rolesOf({ kind, pollSeconds, secretEnv, secretCommand }: TriggerSource): Role[] {
  if (kind === "github" && pollSeconds) return secretEnv || secretCommand ? ["webhook", "polling"] : ["polling"];
  if (kind === "github" || kind === "webhook") return ["webhook"];
  return kind === "schedule" || kind === "files" ? [kind] : [];
}
