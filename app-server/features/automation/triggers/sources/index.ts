// The sources that the settings name. They run in the daemon.

import { setTimeout as sleep } from "node:timers/promises";
import type { SourceStatus } from "../../../../../shared/features/triggers/protocol";
import type { TriggerSettings, TriggerSource } from "../../../../../shared/features/triggers/settings";
import { isKind, TillerError } from "../../../../../shared/protocol/errors";
import { KeyedMutex } from "../../../../../shared/util/keyed-mutex";
import type { Services } from "../../../../core/services";
import { requireFolder } from "../../../../platform/environment/paths";
import type { SourceState } from "../config";
import type { Ingest } from "../incoming";
import { Listener } from "./listener";
import { SourceTask, type SourceContext, type SourceWork } from "./source-task";

/** A source that takes longer than this to start is shown as starting, so that it delays no request. */
const START_WAIT_MS = 3000;

/** The details of the kinds of source that run nothing, and only receive triggers. */
const PASSIVE: Partial<Record<SourceStatus["kind"], string>> = {
  script: "What tiller trigger sends under this name",
  editorTasks: "Tasks that fail in the editor",
};

type Role = "webhook" | "polling" | "schedule" | "files";

export class Sources {
  private settings: TriggerSettings = {};
  /** The running tasks. A key holds every setting that its task depends on, so changing one replaces the task. */
  private readonly tasks = new Map<string, SourceTask>();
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
    const started = Promise.all([...this.tasks.values()].map((task) => task.started));
    await Promise.race([started, sleep(START_WAIT_MS, undefined, { ref: false })]);
  }

  statuses(): SourceState[] {
    return Object.entries(this.settings.sources ?? {}).map(([name, source]) => {
      const { kind = "script", project = null } = source;
      const states = rolesOf(source).flatMap((role) => this.stateOf(role, name, source) ?? []);
      const detail = PASSIVE[kind] ?? (states.map((state) => state.detail).join(". ") || "Paused");
      const problems = new Set(states.flatMap((state) => state.problem ?? []));
      return { name, kind, project, detail, problem: [...problems].join(" ") || null };
    });
  }

  /** Whether any source is running, which keeps the daemon from exiting. */
  isRunning(): boolean {
    return [...this.tasks].some(([key, task]) => key !== this.listenerKey() && task.isRunning);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.sync({});
  }

  private async change(settings: TriggerSettings): Promise<void> {
    this.settings = settings;
    const wanted = new Map<string, SourceWork>();
    const { listener, sources = {} } = settings;
    if (listener) wanted.set(this.listenerKey(), (control) => this.listener.run(listener, control));
    for (const [name, source] of Object.entries(sources))
      for (const role of rolesOf(source)) wanted.set(this.keyOf(role, name, source), this.workOf(role, name, source));

    const outdated = [...this.tasks].filter(([key]) => !wanted.has(key));
    for (const [key] of outdated) this.tasks.delete(key);
    await Promise.all(outdated.map(([, task]) => task.stop()));
    for (const [key, work] of wanted)
      if (!this.tasks.has(key)) this.tasks.set(key, new SourceTask(work, this.onChange));
    if (!this.isClosed) this.onChange();
  }

  private workOf(role: Role, name: string, source: TriggerSource): SourceWork {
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
        ...control,
        services,
        name,
        source,
        project,
        emit: (event) => this.ingest({ ...event, cwd: project, source: name, isOutside }),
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

  /** Once a webhook is ready, its state is that of the listener. */
  private stateOf(role: Role, name: string, source: TriggerSource): Pick<SourceTask, "detail" | "problem"> | undefined {
    const task = this.tasks.get(this.keyOf(role, name, source));
    const listener = this.tasks.get(this.listenerKey());
    if (role !== "webhook" || !listener || !this.listener.hooks.has(name)) return task;
    const { address } = this.listener;
    return address ? { detail: `${address}/hooks/${encodeURIComponent(name)}`, problem: null } : listener;
  }

  /** The rules and limits are left out of the key. The intake applies them, so changing them restarts nothing. */
  private keyOf(role: Role, name: string, source: TriggerSource): string {
    const { paused, ignore, only, policy, permissionMode, burstSeconds, perMinute, ...own } = source;
    return JSON.stringify([role, name, own, role === "webhook" && Boolean(this.settings.listener)]);
  }

  private listenerKey(): string {
    return JSON.stringify(["listener", this.settings.listener]);
  }
}

/** A paused source still takes webhooks, which are recorded as ignored, because their senders may not try again. */
function rolesOf(source: TriggerSource): Role[] {
  return allRolesOf(source).filter((role) => !source.paused || role === "webhook");
}

function allRolesOf({ kind, pollSeconds, secretEnv, secretCommand }: TriggerSource): Role[] {
  if (kind === "github" && pollSeconds) return secretEnv || secretCommand ? ["webhook", "polling"] : ["polling"];
  if (kind === "github" || kind === "webhook") return ["webhook"];
  return kind === "schedule" || kind === "files" ? [kind] : [];
}
