import { randomUUID } from "node:crypto";
import { TillerError } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { Params, Result } from "../../../shared/protocol/methods";
import type { SessionState } from "../../../shared/protocol/session";
import type { Message } from "../../../shared/protocol/turn";
import type { Attachment, turnMethods } from "../../../shared/protocol/turn-methods";
import { foldersOf } from "../../../shared/state/session";
import { isCoordinator } from "../../../shared/state/view";
import { commandNameIn } from "../../../shared/state/wording";
import { KeyedMutex } from "../../../shared/util/keyed-mutex";
import { requireFolder } from "../../platform/environment/paths";
import type { Store } from "../../platform/store/store";
import { agentOf, chatAgent } from "../agent/coding-agent";
import { readSlashCommand } from "../agent/slash-commands";
import { commandsOf, type Agent } from "../agent/step";
import type { FeatureHost } from "../feature-host";
import type { Handlers } from "../server";
import type { Services } from "../services";
import { requireWritable } from "./guards";
import { learnSecrets, mayShowCredential } from "./learn-secrets";
import { newMessage } from "./post";
import { requeueHeld, retryMessage } from "./retry";
import { nextMessage, stopTurn } from "./turn-transitions";

/** Reads the files and images that the user has attached to a message, and those that `text` mentions. */
export type ReadAttachments = (
  state: SessionState,
  attachments: Attachment[],
  text: string,
) => Promise<Pick<Message, "attachments" | "unmatchedMentions">>;

export function queueMessage(services: Services, state: SessionState, message: Message): Draft {
  requireWritable(services, state);
  return { type: "message.queued", message };
}

/** Moves an idle chat that works in place to its project's active path, if that has been switched. */
async function followProject({ environment }: Services, store: Store, state: SessionState): Promise<Draft[]> {
  const project = state.worktree || state.turn ? undefined : await store.projects.get(state.project);
  if (!project || project.activePath === state.cwd) return [];
  const { path, workPaths, activePath: cwd, switchedAt } = project;
  if (switchedAt < state.placedAt && [path, ...workPaths].includes(state.cwd)) return [];
  const folderId = await environment.folderId({ path: cwd });
  return [
    { type: "session.moved", project: path, cwd, workDir: cwd, worktree: null, folderId },
    { type: "notice.added", text: `Now working in ${cwd}, the project's active path.` },
  ];
}

/** The session's state, with `cwd` set to the folder in which a message's file names are looked up. */
function withSendersFolder({ features }: Services, state: SessionState, cwd: string | undefined): SessionState {
  return cwd && features.kindOf(state).usesSendersFolder ? { ...state, cwd, workDir: cwd } : state;
}

async function slashCommandIn(
  { environment }: Services,
  features: FeatureHost,
  state: SessionState,
  text: string,
): Promise<Pick<Message, "expansion" | "command">> {
  // The input of an agent that stands alone is untrusted, so slash commands are not parsed.
  if (state.agent?.standsAlone || !text.trimStart().startsWith("/")) return {};
  const read = async (agent: Agent): Promise<Pick<Message, "expansion" | "command">> =>
    readSlashCommand(text, await commandsOf(agent, environment, foldersOf(state), state.sessionId));
  const own = await read(agentOf(features, state));
  if (!isCommand(own) && isCoordinator(state) && isCommand(await read(chatAgent(features))))
    throw new TillerError(
      "readOnly",
      `/${commandNameIn(text)} does not work in this conversation, which only directs others. Use it in a chat.`,
    );
  return own;
}

function isCommand({ command, expansion }: Pick<Message, "expansion" | "command">): boolean {
  return command !== undefined || expansion !== undefined;
}

/** A model may answer a mistyped command as though it had run. */
function noticesOfUnknownCommand(state: SessionState, message: Message): Draft[] {
  const name = commandNameIn(message.text);
  if (!name || isCommand(message) || state.agent?.standsAlone) return [];
  return [{ type: "notice.added", text: `There is no command \`/${name}\`, so the model gets this message as text.` }];
}

export function inboxHandlers(
  services: Services,
  host: FeatureHost,
  readAttachments: ReadAttachments,
): Pick<Handlers, keyof typeof turnMethods> {
  const { log, hosts } = services;
  /** Keeps a session's messages in order, although looking for secrets takes longer for some than for others. */
  const arrivals = new KeyedMutex();

  async function sendMessage(
    params: Params<"turn/start">,
    delivery: Message["delivery"],
  ): Promise<Result<"turn/start">> {
    const { sessionId, text, attachments: attached = [], messageId = randomUUID(), isHeadless } = params;
    const cwd = params.cwd && (await requireFolder(services.environment, params.cwd));
    const mentioning = params.readsMentions && /(?<!\w)@\S/.test(text) ? text : "";
    const mayAttach = attached.length > 0 || Boolean(mentioning);
    const recipient = await arrivals.run(sessionId, async () => {
      const state = withSendersFolder(services, await log.state(sessionId), cwd);
      if (mayAttach || mayShowCredential(text)) await learnSecrets(services, state, "tree");
      // A tenant's machine may be slow to answer, which must not hold up every message.
      else if (!services.cluster?.isTenant) await learnSecrets(services, state, "top");
      return state;
    });
    const read = mayAttach ? await readAttachments(recipient, attached, mentioning) : { attachments: [] };
    const slashCommand = await slashCommandIn(services, host, recipient, text);
    let turnId = "";
    await log.append(sessionId, async (state, store) => {
      const earlier = await store.turnOfMessage(sessionId, messageId);
      const message = newMessage(hosts, { messageId, delivery, text, cwd, isHeadless, ...read, ...slashCommand });
      const joined = delivery === "steer" && !state.turn?.cancelRequested ? state.turn?.turnId : undefined;
      turnId = earlier ?? joined ?? message.turnId;
      if (earlier) return [];
      if (state.seq !== (params.ifSeq ?? state.seq))
        throw new TillerError(
          "staleRevision",
          `The session is at revision ${state.seq}, not ${params.ifSeq}. Nothing was sent.`,
        );
      return [
        ...(await followProject(services, store, state)),
        queueMessage(services, state, message),
        ...noticesOfUnknownCommand(state, message),
      ];
    });
    return { turnId, messageId };
  }

  return {
    "turn/start": (params) => sendMessage(params, "queue"),
    "turn/steer": (params) => sendMessage(params, "steer"),

    async "turn/cancel"({ sessionId, text: reason }) {
      let turnId: string | null = null;
      // Wait for earlier messages to pass the lock, so that the stop covers them too.
      await arrivals.run(sessionId, async () => undefined);
      await log.append(sessionId, (state) => {
        const drafts = stopTurn(state, reason);
        turnId = drafts.find((draft) => draft.type === "turn.cancelRequested")?.turnId ?? null;
        return drafts;
      });
      return { turnId };
    },

    async "turn/retry"({ sessionId }) {
      let turnId: string | undefined;
      await log.append(sessionId, async (state, store) => {
        if (state.turn) return state.turn.calls.length ? [] : [{ type: "turn.retryRequested" }];
        const message = await retryMessage(hosts, store, state);
        turnId = message && nextMessage({ ...state, inbox: [...state.inbox, message] })?.turnId;
        return message ? [queueMessage(services, state, message)] : [];
      });
      return { turnId };
    },

    async "message/sendHeld"({ sessionId }) {
      await log.append(sessionId, (state) => {
        requireWritable(services, state);
        return requeueHeld(hosts, state);
      });
      return {};
    },

    async "message/withdraw"({ sessionId, messageId }) {
      await log.append(sessionId, ({ inbox }) => {
        if (inbox.some((message) => message.messageId === messageId && !services.features.turn.ownsMessage(message)))
          return [{ type: "message.withdrawn", messageId }];
        throw new TillerError("notFound", "That message is not in the queue: the model may have it already.");
      });
      return {};
    },
  };
}
