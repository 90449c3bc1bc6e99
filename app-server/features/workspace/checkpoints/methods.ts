import { randomUUID } from "node:crypto";
import {
  checkpointIdOf,
  type Checkpoint,
  type checkpointMethods,
} from "../../../../shared/features/checkpoints/protocol";
import { messageOf, requireConfirmation, TillerError } from "../../../../shared/protocol/errors";
import type { Draft, SessionEvent } from "../../../../shared/protocol/events";
import type { RecordedFolder, Uncovered } from "../../../../shared/protocol/file-changes";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import { isOnPath, pathTo } from "../../../../shared/state/path";
import { reduce } from "../../../../shared/state/session";
import { isActive, statusOf } from "../../../../shared/state/status";
import { startOf } from "../../../../shared/state/wording";
import { requireNoConflict, shownText } from "../../../core/files/rewrite";
import { applyRewrites, queueChange } from "../../../core/files/transaction";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import { requireIdle, requireWritable } from "../../../core/sessions/guards";
import { readPath } from "../../../core/sessions/read-path";
import type { Environment } from "../../../platform/environment/environment";
import { requireFolder } from "../../../platform/environment/paths";
import { planRestore, type RestorePlan } from "./plan";
import { needsRecovery, recoverFiles } from "./recovery";
import { restoreStaged } from "./staged";

const WORK: SessionEvent["type"][] = ["run.started", "run.resumed", "task.started"];
/** If a slash command starts any work, it does so within this many events. */
const COMMAND_EVENTS = 20;

interface Found {
  state: SessionState;
  /** The last event before the checkpoint. */
  toSeq: number;
  at: number;
}

export function checkpointHandlers(
  services: Services,
): Pick<Handlers, Exclude<keyof typeof checkpointMethods, "editor/saved">> {
  const { store, log, environment, locks } = services;

  /** Holds the session's lock, so that no other change to its files falls between a plan and its write. */
  async function withCheckpoint<T>(checkpointId: string, work: (found: Found) => Promise<T>): Promise<T> {
    const [, sessionId = "", seq] = /^(.+)@([1-9]\d{0,14})$/.exec(checkpointId) ?? [];
    const [event] = seq ? await store.eventsAfter(sessionId, Number(seq) - 1, 1) : [];
    if (!event || !isCheckpoint(event))
      throw new TillerError("notFound", `There is no checkpoint "${checkpointId}". List them with checkpoint/list.`);
    return locks.run(sessionId, async () =>
      work({ state: await recoverFiles(services, sessionId), toSeq: event.seq - 1, at: event.at }),
    );
  }

  /** Whether the command delivered at `seq` set a model to work, as a goal or a run does. */
  async function startsWork(sessionId: string, seq: number): Promise<boolean> {
    for (const event of await store.eventsAfter(sessionId, seq, COMMAND_EVENTS)) {
      if (event.type === "turn.ended") break;
      if (event.type === "message.delivered" ? !event.message.command : WORK.includes(event.type)) return true;
    }
    return false;
  }

  async function rewindTo(state: SessionState, toSeq: number): Promise<Draft> {
    const path = await readPath(store, state, toSeq);
    const { todos, shell, context } = path.reduce(reduce, {
      ...state,
      seq: 0,
      todos: [],
      shell: undefined,
      context: { tokens: 0, window: null },
    });
    const rewound = {
      type: "conversation.rewound",
      toSeq,
      todos,
      shell,
      contextTokens: context.tokens,
      parentId: path.at(-1)?.id,
    } as const;
    return rewound;
  }

  async function restore(
    { state, toSeq, at }: Found,
    { scope, paths: only }: Params<"checkpoint/restore">,
  ): Promise<Result<"checkpoint/restore">> {
    const check = (now: SessionState): void => requireIdle(now, "restore");
    requireWritable(services, state);
    check(state);
    if (scope !== "conversation") await requireFolder(environment, state.workDir);

    const plan = await planRestore(services, state, toSeq, scope === "conversation" ? [] : only);
    const rewrites = plan.files.map(({ rewrite }) => rewrite);
    requireNoConflict(
      rewrites,
      state.workDir,
      "Nothing was restored.",
      "Undo your own change there, or restore the other files.",
    );
    const paths = plan.files.map(({ shown }) => shown.path);
    const { stillApplied } = plan;
    const restored = {
      type: "checkpoint.restored",
      toSeq,
      paths,
      undoSeq: 0,
      ...(stillApplied.length && { stillApplied }),
    } as const;
    const rewind = scope === "files" ? undefined : await rewindTo(state, toSeq);
    let last = state;
    const { undoSeq } = await applyRewrites(services, state, rewrites, {
      action: "restore",
      check,
      dropFoldersSince: at,
      // After a crash, or if a turn has begun meanwhile, the files are all that has been restored.
      completion: [{ ...restored, scope: "files" }],
      finish(completion, now) {
        last = now;
        return rewind && !isActive(statusOf(now))
          ? [rewind, ...completion.map((draft) => ({ ...draft, scope }) as Draft)]
          : completion;
      },
    });
    const folders = plan.folders.filter(({ madeAt }) => madeAt < at);
    const refused = [...(await restoreFolders(environment, folders)), ...(await restoreStaged(plan.staged))];
    if (rewind) requireIdle(last, `rewind the conversation. ${paths.length} files have been restored`);

    const undoCheckpointId = checkpointIdOf(state.sessionId, undoSeq);
    if (scope === "conversation") return { restored: paths, uncovered: [], undoCheckpointId };
    const staged = plan.staged.filter(({ name }) => !refused.some(({ subject }) => subject === name));
    return {
      restored: paths,
      ...remarksOf({ ...plan, staged, uncovered: [...plan.uncovered, ...refused] }),
      undoCheckpointId,
    };
  }

  return {
    async "checkpoint/list"({ sessionId }) {
      if (await needsRecovery(services, sessionId)) await locks.run(sessionId, () => recoverFiles(services, sessionId));
      const state = await log.state(sessionId);
      const path = pathTo(state, state.seq);
      const events = await store.eventsOfType(sessionId, ["turn.started", "message.delivered", "checkpoint.saved"]);
      const items: Checkpoint[] = [];
      for (const [index, event] of events.entries()) {
        const common = {
          checkpointId: checkpointIdOf(sessionId, event.seq),
          at: event.at,
          isActive: isOnPath(path, event),
        };
        if (event.type === "checkpoint.saved") items.push({ ...common, kind: "named", label: event.label });
        if (event.type !== "message.delivered" || events[index - 1]?.type !== "turn.started") continue;
        if (!event.message.command || (await startsWork(sessionId, event.seq)))
          items.push({ ...common, kind: "turn", label: startOf(event.message.text) });
      }
      const [restored] = await store.latestOfType(sessionId, "checkpoint.restored", 1);
      // In logs of the first release, a restore that was cut short has a record and no completion.
      const begun = (await store.eventsOfType(sessionId, ["files.changed"], restored?.seq)).findLast(isCheckpoint);
      const undoSeq = begun?.seq ?? restored?.undoSeq;
      return { items, undoCheckpointId: undoSeq ? checkpointIdOf(sessionId, undoSeq) : null };
    },

    async "checkpoint/save"({ sessionId, label }) {
      const { state } = await log.append(sessionId, (now) => {
        requireIdle(now, "save it, or send /checkpoint as a message");
        return [{ type: "checkpoint.saved", label }];
      });
      return { checkpointId: checkpointIdOf(sessionId, state.seq) };
    },

    "checkpoint/preview": ({ checkpointId }) =>
      withCheckpoint(checkpointId, async ({ state, toSeq }) => {
        const plan = await planRestore(services, state, toSeq);
        const now = pathTo(state, state.seq);
        const then = pathTo(state, toSeq);
        const delivered = await store.eventsOfType(state.sessionId, ["message.delivered"]);
        const leaving = delivered.filter(
          (event) => !event.message.command && isOnPath(now, event) && !isOnPath(then, event),
        );
        return { files: plan.files.map(({ shown }) => shown), ...remarksOf(plan), messages: leaving.length };
      }),

    "checkpoint/read": ({ checkpointId, path }) =>
      withCheckpoint(checkpointId, async ({ state, toSeq }) => {
        const [file] = (await planRestore(services, state, toSeq, [path])).files;
        if (!file) throw new TillerError("notFound", `Restoring this checkpoint would not change ${path}.`);
        return { now: shownText(file.rewrite.before?.bytes), restored: shownText(file.rewrite.after?.bytes) };
      }),

    "checkpoint/restore": (params) =>
      withCheckpoint(params.checkpointId, (found) => {
        requireConfirmation(
          params.confirm,
          params.scope === "conversation" ? "rewinds the conversation" : "changes your files",
        );
        return queueChange(services, found.state, () => restore(found, params));
      }),
  };
}

/** The files have been restored by now, so a failure is only reported. */
async function restoreFolders(environment: Environment, folders: RecordedFolder[]): Promise<Uncovered[]> {
  try {
    if (folders.length) await environment.writeFiles({ callId: randomUUID(), writes: [], folders });
    return [];
  } catch (error) {
    return [{ subject: "Empty folders and the permissions of folders", reason: messageOf(error) }];
  }
}

/** What a preview and a restore both say besides their files. */
function remarksOf({
  uncovered,
  unattributed,
  staged,
  stillApplied,
}: RestorePlan): Pick<Result<"checkpoint/preview">, "uncovered" | "unattributed" | "staged" | "stillApplied"> {
  return {
    uncovered,
    ...(unattributed.length && { unattributed }),
    ...(staged.length && { staged: staged.map(({ name }) => name) }),
    ...(stillApplied.length && { stillApplied }),
  };
}

/** No tool call is open just before any of these events, so the conversation can continue from there. */
function isCheckpoint(event: SessionEvent): boolean {
  if (event.type === "files.changed") return event.origin === "restore";
  return event.type === "message.delivered" || event.type === "checkpoint.saved";
}
