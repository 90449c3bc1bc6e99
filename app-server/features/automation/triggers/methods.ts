import { Trigger, type triggerMethods } from "../../../../shared/features/triggers/protocol";
import { threadOfBranch } from "../../../../shared/features/triggers/threads";
import { TillerError } from "../../../../shared/protocol/errors";
import { textHead } from "../../../../shared/util/truncate";
import type { Handlers, Peer } from "../../../core/server";
import type { Services } from "../../../core/services";
import { requireNotCoordinator, requireWritable } from "../../../core/sessions/guards";
import type { StoredTrigger, Triggers } from "../../../platform/store/triggers";
import { followThread } from "../../agents/router";
import type { TriggerService } from "./service";
import { sourceHandlers } from "./source-methods";

const PAGE_TRIGGERS = 50;
const LISTED_CHARACTERS = 2000;
const RELEASABLE: Trigger["fate"][] = ["ignored", "filtered", "declined", "failed"];

export function handlers(
  services: Services,
  service: TriggerService,
  watch: (peer: Peer) => void,
): Pick<Handlers, keyof typeof triggerMethods> {
  const { store, log, hosts, settings } = services;
  return {
    ...sourceHandlers(services, service),

    "trigger/ingest": ({ isOwn, ...incoming }) =>
      service.ingest({ ...incoming, noise: isOwn ? "One of Tiller's own commands sent it." : undefined }),

    async "trigger/taskFailed"({ cwd, id, name, command, exitCode, output }) {
      const { triggers, speculation } = (await settings.user()).settings;
      const { project, branch } = await service.locator.of(cwd);
      let source: string | undefined;
      for (const [known, { kind, paused, project: folder }] of Object.entries(triggers?.sources ?? {})) {
        if (kind !== "editorTasks" || paused) continue;
        const location = folder ? await service.locator.of(folder).catch(() => undefined) : { project };
        if (location?.project === project) source ??= known;
      }
      // A task that fails in a worktree is for that worktree's worker to fix, so it gives no check for a speculation.
      const check = branch ? undefined : command;
      if (!source && !(speculation?.enabled && check)) return { triggerId: null };
      const text = [`The task "${name}" failed with exit code ${exitCode}.`, command && `$ ${command}`, output];
      const { triggerId } = await service.ingest({
        cwd,
        id,
        check,
        source: source ?? "editor",
        isUnrouted: !source,
        type: "task.failed",
        threadId: branch ? threadOfBranch(branch) : textHead(`task:${name}`, 300).trim(),
        text: text.filter(Boolean).join("\n"),
      });
      return { triggerId };
    },

    async "trigger/list"({ cwd, threadId, fates, cursor, limit = PAGE_TRIGGERS, watch: isWatched }, peer) {
      if (isWatched) watch(peer);
      const project = cwd && (await service.locator.of(cwd)).project;
      const found = await store.triggers.find(
        { project, threadId, fates, before: cursor ? Number(cursor) : undefined },
        limit + 1,
      );
      const page = found.slice(0, limit);
      return {
        items: page.map((one) => toProtocolTrigger({ ...one, text: textHead(one.text, LISTED_CHARACTERS) })),
        nextCursor: found.length > limit ? String(page.at(-1)?.position) : null,
      };
    },

    "trigger/get": async ({ triggerId }) => ({
      trigger: toProtocolTrigger(await requireTrigger(store.triggers, triggerId)),
    }),

    async "trigger/release"({ triggerId }) {
      const released = await store.write(async ({ triggers }) => {
        const trigger = await requireTrigger(triggers, triggerId);
        if (!RELEASABLE.includes(trigger.fate))
          throw new TillerError("alreadyResolved", `That trigger is ${trigger.fate}, so there is nothing to release.`);
        const fields = { fate: "pending" as const, reason: "", sessionIds: [], holder: hosts.self, isReleased: true };
        await triggers.put({ ...trigger, ...fields });
        return { ...trigger, ...fields };
      });
      service.pipeline.add(released, 0);
      return {};
    },

    async "thread/subscribe"({ sessionId, threadId }) {
      await log.append(sessionId, (state) => {
        requireWritable(services, state);
        requireNotCoordinator(state, "follow a thread");
        return followThread(state, threadId);
      });
      return {};
    },

    async "thread/unsubscribe"({ sessionId, threadId }) {
      await log.append(sessionId, ({ threads }) =>
        threads.includes(threadId) ? [{ type: "thread.unfollowed", threadId }] : [],
      );
      return {};
    },
  };
}

async function requireTrigger(triggers: Triggers, triggerId: string): Promise<StoredTrigger> {
  const trigger = await triggers.get(triggerId.replace(/^trigger:/, ""));
  if (trigger) return trigger;
  throw new TillerError("notFound", `There is no trigger "${triggerId}". List them with trigger/list.`);
}

/** Leaves out the fields that only the server uses. */
function toProtocolTrigger(trigger: StoredTrigger): Trigger {
  return Object.fromEntries(Object.entries(trigger).filter(([name]) => name in Trigger.shape)) as Trigger;
}
