import { checkpointIdOf, type Checkpoint, type checkpointMethods } from "../../../shared/protocol/checkpoint";
import { requireConfirmation, TillerError } from "../../../shared/protocol/errors";
import type { Draft, SessionEvent } from "../../../shared/protocol/events";
import type { SessionState } from "../../../shared/protocol/session";
import { isOnPath, pathTo } from "../../../shared/state/path";
import { reduce } from "../../../shared/state/session";
import { startOf } from "../../../shared/state/wording";
import { carryOut, requireNoConflict, shownText } from "../../core/files/rewrite";
import type { Handlers } from "../../core/server";
import type { Services } from "../../core/services";
import { requireIdle, requireWritable } from "../../core/sessions/guards";
import { readPath } from "../../core/sessions/read-path";
import { requireFolder } from "../../platform/environment/paths";
import { planRestore } from "./plan";

const WORK: SessionEvent["type"][] = ["run.started", "run.resumed", "task.started"];
/** What a command starts, it starts within this many events. */
const COMMAND_EVENTS = 20;

export function checkpointHandlers(services: Services): Pick<Handlers, keyof typeof checkpointMethods> {
  const { store, log, environments } = services;

  /** `toSeq` is the last event before the checkpoint. */
  async function find(checkpointId: string): Promise<{ state: SessionState; toSeq: number; at: number }> {
    const [, sessionId = "", seq] = /^(.+)@([1-9]\d{0,14})$/.exec(checkpointId) ?? [];
    const [event] = seq ? await store.eventsAfter(sessionId, Number(seq) - 1, 1) : [];
    if (event && isCheckpoint(event))
      return { state: await log.recover(sessionId), toSeq: event.seq - 1, at: event.at };
    throw new TillerError("notFound", `There is no checkpoint "${checkpointId}". List them with checkpoint/list.`);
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
    const { todos, context } = path.reduce(reduce, {
      ...state,
      seq: 0,
      todos: [],
      context: { tokens: 0, window: null },
    });
    const rewound = { type: "conversation.rewound", toSeq, todos, contextTokens: context.tokens } as const;
    return { ...rewound, ...{ parentId: path.at(-1)?.id } };
  }

  return {
    async "checkpoint/list"({ sessionId }) {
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
      // A restore that was cut short has its way back too.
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

    async "checkpoint/preview"({ checkpointId }) {
      const { state, toSeq } = await find(checkpointId);
      const { files, uncovered } = await planRestore(services, state, toSeq);
      const [now, then] = [pathTo(state, state.seq), pathTo(state, toSeq)];
      const said = await store.eventsOfType(state.sessionId, ["message.delivered"]);
      const leaving = said.filter((event) => !event.message.command && isOnPath(now, event) && !isOnPath(then, event));
      return { files: files.map(({ shown }) => shown), uncovered, messages: leaving.length };
    },

    async "checkpoint/read"({ checkpointId, path }) {
      const { state, toSeq } = await find(checkpointId);
      const [file] = (await planRestore(services, state, toSeq, [path])).files;
      if (!file) throw new TillerError("notFound", `Restoring this checkpoint would not change ${path}.`);
      return { now: shownText(file.rewrite.before?.bytes), restored: shownText(file.rewrite.after?.bytes) };
    },

    async "checkpoint/restore"({ checkpointId, scope, confirm, paths: only }) {
      const { state, toSeq, at } = await find(checkpointId);
      requireConfirmation(confirm, scope === "conversation" ? "rewinds the conversation" : "changes your files");
      const check = (now: SessionState): void => requireIdle(now, "restore");
      requireWritable(state);
      check(state);
      if (scope !== "conversation") await requireFolder(environments[state.environment], state.workDir);

      const { files, uncovered } = await planRestore(services, state, toSeq, scope === "conversation" ? [] : only);
      const rewrites = files.map(({ rewrite }) => rewrite);
      requireNoConflict(
        rewrites,
        state.workDir,
        "Nothing was restored.",
        "Undo your own change there, or restore the other files.",
      );
      const undoSeq = await carryOut(services, state, rewrites, { origin: "restore", check, dropFoldersSince: at });

      const paths = files.map(({ shown }) => shown.path);
      const rewind = scope === "files" ? [] : [await rewindTo(state, toSeq)];
      await log.append(state.sessionId, (now) => {
        if (rewind.length) requireIdle(now, `rewind the conversation. ${paths.length} files have been restored`);
        return [...rewind, { type: "checkpoint.restored", toSeq, scope, paths, undoSeq }];
      });
      const undoCheckpointId = checkpointIdOf(state.sessionId, undoSeq);
      return { restored: paths, uncovered: scope === "conversation" ? [] : uncovered, undoCheckpointId };
    },
  };
}

/** Before each of these no call is open, so the conversation can go on from there. */
function isCheckpoint(event: SessionEvent): boolean {
  if (event.type === "files.changed") return event.origin === "restore";
  return event.type === "message.delivered" || event.type === "checkpoint.saved";
}
