import { randomUUID } from "node:crypto";
import { TillerError } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { Params, Result } from "../../../shared/protocol/methods";
import type { SessionState } from "../../../shared/protocol/session";
import type { Attachment, Message, turnMethods } from "../../../shared/protocol/turn";
import { requireFolder } from "../../platform/environment/paths";
import { OneAtATime } from "../../platform/one-at-a-time";
import type { Store } from "../../platform/store/store";
import type { Handlers } from "../server";
import type { Services } from "../services";
import { stop } from "./turn-transitions";
import { requireWritable } from "./guards";
import { learnSecrets, mayShowCredential } from "./learn-secrets";
import { newMessage } from "./post";

/** Turns what the user typed and attached into what the model gets. */
export type Compose = (
  state: SessionState,
  text: string,
  attachments: Attachment[],
) => Promise<Pick<Message, "attachments" | "expansion" | "command">>;

export function queue(state: SessionState, message: Message): Draft {
  requireWritable(state);
  return { type: "message.queued", message };
}

/** An idle chat that works in place goes where its project's active path has been switched to. */
async function followProject({ environments }: Services, store: Store, state: SessionState): Promise<Draft[]> {
  const project = state.worktree || state.turn ? undefined : await store.projects.get(state.project);
  if (!project || project.activePath === state.cwd) return [];
  const { path, workPaths, activePath: cwd, switchedAt } = project;
  if (switchedAt < state.placedAt && [path, ...workPaths].includes(state.cwd)) return [];
  const folderId = await environments[state.environment].folderId({ path: cwd });
  return [
    { type: "session.moved", project: path, cwd, workDir: cwd, worktree: null, folderId },
    { type: "notice.added", text: `Now working in ${cwd}, the project's active path.` },
  ];
}

/** The Router has no folder of its own, so files are named from the user's. */
function asSpokenTo(state: SessionState, cwd: string | undefined): SessionState {
  return state.kind === "router" && cwd ? { ...state, cwd, workDir: cwd } : state;
}

export function inboxHandlers(services: Services, compose: Compose): Pick<Handlers, keyof typeof turnMethods> {
  const { log, hosts } = services;
  /** Looking for secrets takes longer for some messages than for others, and they must keep their order. */
  const arrivals = new OneAtATime();

  async function say(params: Params<"turn/start">, delivery: Message["delivery"]): Promise<Result<"turn/start">> {
    const { sessionId, text, attachments: attached = [], messageId = randomUUID() } = params;
    const isPlain = !attached.length && !text.trimStart().startsWith("/");
    const cwd = params.cwd && (await requireFolder(services.environments.local, params.cwd));
    const spokenTo = await arrivals.run(sessionId, async () => {
      const state = asSpokenTo(await log.state(sessionId), cwd);
      if (attached.length || mayShowCredential(text)) await learnSecrets(services, state, "tree");
      // A tenant's machine may be slow to answer, which must not hold up every message.
      else if (!services.team?.isTenant) await learnSecrets(services, state, "top");
      return state;
    });
    const composed = isPlain ? { attachments: [] } : await compose(spokenTo, text, attached);
    let turnId = "";
    await log.append(sessionId, async (state, store) => {
      const earlier = await store.turnOfMessage(sessionId, messageId);
      const message = newMessage(hosts, { messageId, delivery, text, cwd, ...composed });
      const joined = delivery === "steer" && !state.turn?.cancelRequested ? state.turn?.turnId : undefined;
      turnId = earlier ?? joined ?? message.turnId;
      if (earlier) return [];
      if (state.seq !== (params.ifSeq ?? state.seq))
        throw new TillerError(
          "staleRevision",
          `The session is at revision ${state.seq}, not ${params.ifSeq}. Nothing was sent.`,
        );
      return [...(await followProject(services, store, state)), queue(state, message)];
    });
    return { turnId, messageId };
  }

  return {
    "turn/start": (params) => say(params, "queue"),
    "turn/steer": (params) => say(params, "steer"),

    async "turn/cancel"({ sessionId, text: reason }) {
      let turnId: string | null = null;
      // A stop also covers the messages that came before it.
      await arrivals.run(sessionId, async () => undefined);
      await log.append(sessionId, (state) => {
        const drafts = stop(state, reason);
        turnId = drafts.find((draft) => draft.type === "turn.cancelRequested")?.turnId ?? null;
        return drafts;
      });
      return { turnId };
    },

    async "message/withdraw"({ sessionId, messageId }) {
      await log.append(sessionId, ({ inbox }) => {
        if (inbox.some((message) => message.messageId === messageId && message.source !== "goal"))
          return [{ type: "message.withdrawn", messageId }];
        throw new TillerError("notFound", "That message is not waiting: the model may have it already.");
      });
      return {};
    },
  };
}
