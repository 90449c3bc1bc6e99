// A checkpoint is a position in a session's log. What the session changes after it is recorded there, and can be
// undone.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { checkpointMethods } from "../../../../shared/features/checkpoints/protocol";
import type { SessionState } from "../../../../shared/protocol/session";
import type { AgentHooks, RunningCall } from "../../../core/agent/step";
import { onlyReads } from "../../../core/approvals/programs";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import { LARGE_FILES_FOLDER } from "../../../platform/environment/environment";
import { serverLog } from "../../../platform/server-log";
import type { Recorder } from "./recorder";

/** A folder's first snapshot is slow, so it is taken while the model thinks, after the request has been sent. */
const WARM_UP_AFTER_MS = 300;
/**
 * Closing waits for that snapshot, so that nothing writes to TILLER_HOME afterwards, but a huge folder must not delay
 * it for long.
 */
const CLOSE_WAIT_MS = 3000;

export function checkpoints(services: Services): Feature<keyof typeof checkpointMethods> {
  let recorder: Recorder | undefined;
  let isClosing = false;
  /** A deleted session's copies may hold secrets, so the server does not exit before they are gone. */
  let removals = Promise.resolve();
  async function loadRecorder(): Promise<Recorder> {
    const { Recorder } = await import("./recorder");
    recorder ??= new Recorder(services);
    return recorder;
  }

  async function warmUp(state: SessionState): Promise<void> {
    const loaded = await loadRecorder();
    if (!isClosing) loaded.warmUp(state);
  }

  const hooks: AgentHooks = {
    toolset({ runner, state, turn }) {
      const isWorthIt = (): boolean => runner.state().turn?.turnId === turn.turnId && state.permissionMode !== "plan";
      setTimeout(() => {
        if (isWorthIt()) void warmUp(state);
      }, WARM_UP_AFTER_MS).unref();
      return {};
    },
    async aroundCall(running, run) {
      const isWatched = mayWriteUnseen(running);
      return isWatched || running.access?.kind === "write"
        ? (await loadRecorder()).around(running, isWatched, run)
        : run();
    },
    flush: (sessionId) => recorder?.settled(sessionId),
    commands: () => [
      {
        name: "checkpoint",
        description: "Save a named checkpoint",
        argumentHint: "name",
        async run({ runner }, label) {
          if (!label || label.length > 200) return "Give it a name of up to 200 characters: `/checkpoint NAME`.";
          await runner.append(() => [{ type: "checkpoint.saved", label }]);
          return "";
        },
      },
    ],
  };

  return {
    name: "checkpoints",
    methods: {
      routes: ["checkpoint/*", "editor/saved"],
      table: async () => (await import("../../../../shared/features/checkpoints/protocol")).checkpointMethods,
      handlers: async () => ({
        ...(await import("./methods")).checkpointHandlers(services),
        async "editor/saved"({ path }) {
          await recorder?.noteSave(path);
          return {};
        },
      }),
    },
    hooks,
    onDelete(sessionId) {
      const removal = removeCopies(services, sessionId).catch((error: unknown) =>
        serverLog(`Cannot remove the files of ${sessionId}`, error),
      );
      removals = Promise.all([removals, removal]).then(() => undefined);
    },
    async close() {
      isClosing = true;
      const work = Promise.all([recorder?.warmUpsEnded(), removals]);
      await Promise.race([work, sleep(CLOSE_WAIT_MS, undefined, { ref: false })]);
    },
  };
}

/**
 * Finishes the file changes that a killed process left incomplete. The caller holds the session's lock in
 * `services.locks`.
 */
export async function recoverFiles(services: Services, sessionId: string): Promise<SessionState> {
  return (await import("./recovery")).recoverFiles(services, sessionId);
}

/** Whether a command line does more than read, move or format files, use git or install packages. */
export async function runsProjectCode(command: string): Promise<boolean> {
  return (await import("./evidence")).runsProjectCode(command);
}

async function removeCopies({ environment }: Services, sessionId: string): Promise<void> {
  await environment.forgetSnapshots({ sessionId });
  const { largeFilesFolderOf } = await import("../../../platform/environment/large-files");
  await environment.removeFolder({
    path: join(await environment.ownFolder({ name: LARGE_FILES_FOLDER }), largeFilesFolderOf(sessionId)),
  });
}

/** Whether the call may change files other than through a file tool. */
function mayWriteUnseen({ access, context: { layers } }: RunningCall): boolean {
  if (access?.kind === "execute" && access.reads) return false;
  if (access?.kind === "execute") return Boolean(access.line.whyUnverifiable) || !access.line.commands.every(onlyReads);
  if (access?.kind === "write") return layers.some(({ settings }) => settings.hooks?.afterEdit?.length);
  return access?.kind === "call" && !access.isReadOnly;
}
