// Editors attach to a server, but it is a worker node that needs their unsaved buffers. A document in the store says
// which servers to ask.

import type { EditorRequest } from "../../../shared/protocol/editor";
import { isKind, TillerError } from "../../../shared/protocol/errors";
import { Editors, type AttachedEditors, type EditorAnswers, type EditorCall } from "../../platform/environment/editors";
import { serverLog } from "../../platform/server-log";
import type { Store } from "../../platform/store/store";
import type { Cluster } from "../database/cluster";
import { Callee } from "../relay/callee";
import { Caller } from "../relay/caller";
import type { ToCallee, ToCaller } from "../relay/messages";
import type { Channels } from "./channels";

const KEY = "editors";
const TIMEOUT_SECONDS = 5;
/** Each server numbers its editors from a range of its own, so that no two editors get the same id. */
const IDS_FOR_EACH_HOST = 1_000_000;

/** Its keys are the hosts that have editors attached. */
type Presence = Record<string, boolean>;

export async function clusterEditors({ members }: Cluster, store: Store, channels: Channels): Promise<AttachedEditors> {
  const here = new Editors(members.serial * IDS_FOR_EACH_HOST);
  const callee = new Callee(
    ({ args }) => here.ask(args as EditorCall<EditorRequest>),
    (answer) => channels.publish(`editors answer ${answer.to}`, answer),
  );
  const callers = new Map<string, Caller>();
  await channels.listen(`editors ${members.self}`, (message: ToCallee) => callee.receive(message));
  await channels.listen(`editors answer ${members.self}`, (answer: ToCaller) =>
    callers.forEach((one) => one.receive(answer)),
  );

  async function presence(from = store): Promise<[string, boolean][]> {
    return Object.entries((await from.documents.get<Presence>(KEY)) ?? {}).filter(([host]) => members.isAlive(host));
  }

  const announce = (): Promise<void> =>
    store.write(async (locked) => {
      const others = (await presence(locked)).filter(([host]) => host !== members.self);
      const own = here.isAnyAttached ? [[members.self, true]] : [];
      await locked.documents.put(KEY, Object.fromEntries([...others, ...own]));
    });

  async function askOn<R extends EditorRequest>(host: string, args: EditorCall<R>): Promise<EditorAnswers<R>> {
    if (host === members.self) return here.ask(args);
    const caller = callers.get(host) ?? new Caller(members.self, (call) => channels.publish(`editors ${host}`, call));
    callers.set(host, caller);
    const onSilence = (seconds: number): void => {
      if (seconds >= TIMEOUT_SECONDS) throw new TillerError("unavailable", "The editor's server does not answer.");
    };
    return (await caller.call({ method: "ask", args, onSilence }).catch((error: unknown) => {
      if (isKind(error, "unavailable")) return [];
      throw error;
    })) as EditorAnswers<R>;
  }

  return {
    async attach(ask, languageServers) {
      const detach = await here.attach(ask, languageServers);
      await announce();
      return () => {
        detach();
        announce().catch((error: unknown) => {
          if (!isKind(error, "unavailable")) serverLog("Cannot note that an editor left", error);
        });
      };
    },
    ask: async (args) => (await Promise.all((await presence()).map(([host]) => askOn(host, args)))).flat(),
  };
}
