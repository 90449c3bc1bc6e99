// The Watchdog is driven from outside the loops that it watches. While all is well it asks no model and logs nothing.

import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { WATCHDOG_ID } from "../../../../shared/features/watchdog/ids";
import type { WatchdogFinding, watchdogMethods } from "../../../../shared/features/watchdog/protocol";
import type { WatchdogSettings } from "../../../../shared/features/watchdog/settings";
import { describeDuration } from "../../../../shared/state/wording";
import type { Feature } from "../../../core/feature";
import type { ServerOptions } from "../../../core/server";
import type { Services } from "../../../core/services";
import { serverLog } from "../../../platform/server-log";
import type { Triggers } from "../../automation/triggers";
import { ensureRouter, tellRouter } from "../router";
import type { Rounds } from "./rounds";
import { ensureWatchdog, watchdogAgent } from "./session";
import { InnerTimer, Timer } from "./timer";
import type { TimerTerms } from "./timer-process";

const DEFAULTS = { enabled: true, intervalSeconds: 30, silenceSeconds: 600, daemonSeconds: 120, spendTokens: 150_000 };

export function watchdog(
  services: Services,
  { role, variables }: ServerOptions,
  triggers: Triggers,
): Feature<keyof typeof watchdogMethods> {
  const { home, store, log } = services;
  const noteFile = join(home, "daemon", "hung");
  const closing = new AbortController();
  const underWay = new Set<Promise<unknown>>();
  let rounds: Promise<Rounds> | undefined;

  const settingsNow = async (): Promise<Required<WatchdogSettings>> => ({
    ...DEFAULTS,
    ...(await services.settings.user()).settings.watchdog,
  });
  const termsOf = ({ intervalSeconds, daemonSeconds }: Required<WatchdogSettings>): TimerTerms => ({
    intervalSeconds,
    restart: role === "daemon" ? { afterSeconds: daemonSeconds, noteFile } : undefined,
  });

  const isQueued = (sessionId: string): boolean =>
    services.scheduler.isQueued(sessionId) || services.reservations.isWaiting(sessionId);

  function round(settings: Required<WatchdogSettings>): Promise<WatchdogFinding[]> {
    rounds ??= import("./rounds").then(({ Rounds }) => new Rounds(services, isQueued, closing.signal));
    const findings = rounds.then((loaded) => loaded.run(settings)).finally(() => underWay.delete(findings));
    underWay.add(findings);
    return findings;
  }

  const onTick = async (): Promise<TimerTerms | undefined> => {
    const [settings, atWork] = [await settingsNow(), await store.count({ kinds: ["worker"], statuses: ["running"] })];
    if (!settings.enabled || closing.signal.aborted || !(atWork || triggers.hasRunningSources())) return undefined;
    if (atWork) round(settings).catch((error: unknown) => serverLog("The Watchdog cannot make its round", error));
    return termsOf(settings);
  };
  const timer = services.cluster ? new InnerTimer(onTick) : new Timer(home, variables, onTick);

  /** Starts the timer, if it is not running. */
  async function wake(): Promise<void> {
    if (!role || timer.isRunning) return;
    const settings = await settingsNow();
    if (settings.enabled && !closing.signal.aborted) timer.start(termsOf(settings));
  }

  /** Tells the user if the daemon before this one was found hung. */
  async function reportRestart(): Promise<void> {
    const seconds = role === "daemon" && (await readFile(noteFile, "utf8").catch(() => undefined));
    if (!seconds) return;
    const detail = `The daemon did not answer for ${describeDuration(1000 * Number(seconds))}, so it was restarted. Its turns go on from their logs.`;
    const finding = { sessionId: null, title: "The daemon", signal: "daemon", action: "restarted", detail } as const;
    await Promise.all([ensureWatchdog(services), ensureRouter(services)]);
    await log.transact(async (batch) => {
      await batch.append(WATCHDOG_ID, () => [{ type: "watchdog.acted", finding }]);
      await tellRouter(batch, [{ type: "watchdog.acted", finding }]);
    });
    await rm(noteFile);
  }

  triggers.whileSourcesRun(wake);

  return {
    name: "watchdog",
    kinds: { watchdog: { agent: watchdogAgent, reservedId: WATCHDOG_ID } },
    hooks: {
      async prepare({ state, ancestors }) {
        if ((ancestors.at(-1) ?? state).kind === "worker") await wake();
        return false;
      },
    },
    methods: {
      routes: ["watchdog/*"],
      table: async () => (await import("../../../../shared/features/watchdog/protocol")).watchdogMethods,
      handlers: () => ({
        "watchdog/open": async () => ({ sessionId: (await ensureWatchdog(services)).sessionId }),
        async "watchdog/tick"() {
          const settings = await settingsNow();
          return { findings: settings.enabled ? await round(settings) : [] };
        },
      }),
    },
    start: reportRestart,
    async close() {
      closing.abort();
      timer.stop();
      await Promise.allSettled(underWay);
    },
  };
}
