import { useEffect, useRef, useState } from "react";
import { messageOf } from "../../../../shared/protocol/errors";
import type { Params } from "../../../../shared/protocol/methods";
import type { Connected } from "../../messages";
import { host } from "../host";
import { attempt, setChat, useChat } from "../store";

type Choice = Params<"provider/test">;

export interface Work {
  kind: "test" | "signIn";
  askId: string;
  startedAt: number;
  restart: () => void;
}

interface Status {
  work?: Work;
  problem?: string;
  /** It is set only if there are warnings. Otherwise the form closes. */
  saved?: Connected;
}

export interface Connection extends Status {
  needsWorkspace: boolean;
  /** Tests the choice, and saves it if it works. */
  connect: (choice: Choice) => void;
  /** Gets a key in the browser, and then connects. */
  signIn: (choice: Choice) => void;
  /** Cancels what is running, and clears the last outcome. */
  reset: () => void;
}

export function useConnection(): Connection {
  const sessionId = useChat(({ view }) => view?.state.sessionId);
  const isOpen = useChat(({ isSettingUp }) => isSettingUp);
  const [status, setStatus] = useState<Status>({});
  const [needsWorkspace, setNeedsWorkspace] = useState(false);
  const running = useRef<string>(undefined);

  function cancel(): void {
    if (running.current) attempt(host.request("model/abort", { askId: running.current }));
    running.current = undefined;
  }
  useEffect(() => cancel, []);

  async function run(kind: Work["kind"], choice: Choice): Promise<void> {
    cancel();
    const askId = crypto.randomUUID();
    running.current = askId;
    // A first model would close the form as soon as it is saved, before any warning is read.
    setChat({ isSettingUp: isOpen || true });
    setStatus({ work: { kind, askId, startedAt: Date.now(), restart: () => void run(kind, choice) } });
    try {
      if (kind === "signIn") await host.signIn({ name: choice.name, askId });
      const outcome = kind === "test" ? await host.connectProvider({ ...choice, askId }) : undefined;
      if (running.current !== askId) return;
      running.current = undefined;
      if (!outcome) return await run("test", choice);
      if ("model" in outcome) return finish(outcome);
      if (outcome.kind === "missingWorkspace") setNeedsWorkspace(true);
      setStatus({ problem: outcome.message });
    } catch (error) {
      if (running.current === askId) setStatus({ problem: messageOf(error) });
    }
  }

  function finish(saved: Connected): void {
    if (sessionId) attempt(host.request("session/update", { sessionId, model: saved.model }));
    setChat({ isSettingUp: saved.warnings.length > 0, options: {} });
    setStatus(saved.warnings.length ? { saved } : {});
  }

  return {
    ...status,
    needsWorkspace,
    connect: (choice) => void run("test", choice),
    signIn: (choice) => void run("signIn", choice),
    reset() {
      cancel();
      setStatus({});
    },
  };
}
