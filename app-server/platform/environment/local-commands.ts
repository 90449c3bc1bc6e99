import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { textTail } from "../../../shared/util/truncate";
import { installFolder } from "../installation";
import { serverLog } from "../server-log";
import type { CallControl, CommandCall, CommandResult, Confinement, Ending, NetworkControl } from "./environment";
import { launchDirectly, type GitRequest, type Launch, type Launched } from "./launch";
import { OutputBuffer } from "./output-buffer";
import type { Sandboxes } from "./sandbox";
import { forThisSystem, isGroupAlive, killGroup, killTree, withCommandMark, quoted } from "./shell";
import { ShellPool, UnconfinedHost } from "./shell-pool";
import { TimeLimit } from "./time-limit";

/** Nobody is there to page, edit or type a password. */
const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  MANPAGER: "cat",
  NO_COLOR: "1",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
};

/** How long the pipes may stay open after the shell is gone: a process that left its group can hold them for ever. */
const PIPE_GRACE_MS = 200;
/** A command that ends this soon is waited for, even if it is asked to move to the background. */
const DETACH_AFTER_MS = 1000;
const BACKGROUND_POLL_MS = 500;
/** A background command that floods is slowed down, so that it cannot keep the server busy. */
const BACKGROUND_PAUSE_MS = 20;
const MAX_KEPT_RESULTS = 50;
const LATEST_CHARACTERS = 16_000;

interface BackgroundCommand {
  takeOutput(): string;
  latest(): string;
  ending?: Ending;
  stop(): Promise<void>;
}

/**
 * Runs commands on this machine. A command that outlives its call is kept under the call's id until it ends or is
 * stopped.
 */
export class LocalCommands {
  private readonly background = new Map<string, BackgroundCommand>();
  private sandboxProbe: Promise<string | null> | undefined;
  private shells: { pool: ShellPool; env: NodeJS.ProcessEnv } | undefined;
  private unattended: { variables: NodeJS.ProcessEnv; env: NodeJS.ProcessEnv } | undefined;

  constructor(
    private readonly variables: () => Promise<NodeJS.ProcessEnv>,
    private readonly sandboxes: () => Promise<Sandboxes>,
  ) {}

  async run(call: CommandCall, control: CallControl = {}): Promise<CommandResult> {
    const { signal, onOutput, onBackgroundEnd } = control;
    if (signal?.aborted) return { ending: { kind: "aborted" }, output: "" };
    const mark = randomUUID();
    const launch = await this.launchOf(call);
    const command = withCommandMark(forThisSystem(launch.command), mark);
    const limit = new TimeLimit(call.timeoutMs);
    const ask = control.network?.ask;
    const network: NetworkControl = { ...control.network, ask: ask && ((question) => limit.pausedFor(ask(question))) };
    const child = await this.launch({ ...launch, command }, call, { network, onNotice: control.onNotice });
    const output = new OutputBuffer(call.maxCharacters);
    let latest = "";
    let isForeground = true;
    for (const pipe of child.output) {
      pipe.setEncoding("utf8").on("data", (text: string) => {
        output.add(text);
        latest = textTail(latest + text, LATEST_CHARACTERS);
        if (isForeground) return onOutput?.(text);
        pipe.pause();
        setTimeout(() => pipe.resume(), BACKGROUND_PAUSE_MS);
      });
    }
    const closed = Promise.allSettled(child.output.map((pipe) => finished(pipe, { writable: false })));
    const drain = (): Promise<unknown> => waitAtMost(PIPE_GRACE_MS, closed);
    async function cleanUp(): Promise<void> {
      killGroup(child.pid);
      await drain();
      for (const pipe of child.output) pipe.destroy();
      child.release();
    }

    function withNotes(text: string): string {
      const notes = child.explain?.(text).map((note) => `(${note})\n`) ?? [];
      return notes.length ? `${text.trimEnd()}\n${notes.join("")}`.trimStart() : text;
    }

    const takeOutput = (): string => withNotes(output.take());

    limit.start();
    const ending = await firstEnding(child, call, control, limit);
    // A command that a message has moved to the background keeps the time limit that it began with.
    const isMoved = !ending && !call.isBackground && call.mayLinger;
    if (!isMoved) limit.cancel();
    const isStopped = ending && ending.kind !== "exit";
    if (isStopped) await killTree(child.pid, mark);
    else if (ending) await drain();
    if (isStopped || !call.mayLinger || (ending && !(await isGroupAlive(child.pid)))) {
      await cleanUp();
      const notices = await child.check?.(true);
      return { ending, output: takeOutput(), notices };
    }

    isForeground = false;
    const running: BackgroundCommand = {
      takeOutput,
      latest: () => latest,
      stop: () => end({ kind: "aborted" }),
    };
    async function end(reason: Ending): Promise<void> {
      if (!running.ending) {
        running.ending = reason;
        await killTree(child.pid, mark);
      }
      await gone;
    }
    if (isMoved) void limit.reached.then(() => end({ kind: "timeout" }));
    this.keep(call.callId, running);
    const checked = child.check?.(false);
    const gone = (async () => {
      const own = await child.exited;
      limit.cancel();
      while (!running.ending && (await isGroupAlive(child.pid))) await sleep(BACKGROUND_POLL_MS);
      await cleanUp();
      await child.check?.(true).catch((error: unknown) => serverLog("Cannot check the sandbox", error));
      latest = withNotes(latest);
      running.ending ??= own;
      onBackgroundEnd?.(running.ending);
    })();
    const notices = await checked;
    return { ending, output: takeOutput(), isInBackground: true, notices };
  }

  /** Starts a program that Tiller talks to over its input and output. The caller ends it, and then releases it. */
  startProgram(command: string, cwd: string, confinement: Confinement | undefined): Promise<Launched> {
    return this.launch({ command, cwd, keepsInput: true }, { confinement, isBackground: true }, { network: {} });
  }

  /** Runs a probe command once, because only that shows whether the system lets a sandbox start. */
  checkSandbox(): Promise<string | null> {
    this.sandboxProbe ??= this.sandboxes()
      .then((sandboxes) => sandboxes.probe((call) => this.run(call)))
      .catch(messageOf);
    return this.sandboxProbe;
  }

  async read({ callId, latest }: { callId: string; latest?: boolean }): Promise<CommandResult> {
    const running = this.background.get(callId);
    if (!running) throw new TillerError("notFound", "This server process has no background command with that id.");
    return { ending: running.ending, output: latest ? running.latest() : running.takeOutput() };
  }

  async stop({ callId }: { callId: string }): Promise<void> {
    await this.background.get(callId)?.stop();
  }

  async close(): Promise<void> {
    await Promise.all([...this.background.keys()].map((callId) => this.stop({ callId })));
    this.shells?.pool.retire();
  }

  private keep(callId: string, running: BackgroundCommand): void {
    this.background.set(callId, running);
    const ended = [...this.background].filter(([, { ending }]) => ending);
    for (const [id] of ended.slice(0, -MAX_KEPT_RESULTS)) this.background.delete(id);
  }

  private async launchOf({ command, cwd, input }: CommandCall): Promise<Launch> {
    if (typeof command === "string") return { command, cwd, input };
    const request: GitRequest = { commands: command.git, input, nodeOptions: (await this.variables()).NODE_OPTIONS };
    const program = [process.execPath, join(installFolder, "git-process.cjs")].map(quoted).join(" ");
    return { command: `ELECTRON_RUN_AS_NODE=1 NODE_OPTIONS= exec ${program}`, cwd, input: JSON.stringify(request) };
  }

  private async launch(
    launch: Launch,
    call: Pick<CommandCall, "confinement" | "isBackground">,
    { network, onNotice }: { network: NetworkControl } & Pick<CallControl, "onNotice">,
  ): Promise<Launched> {
    const { confinement, isBackground = false } = call;
    const variables = await this.variables();
    // A shell is kept for as long as this object stays the same.
    if (this.unattended?.variables !== variables) this.unattended = { variables, env: { ...variables, ...UNATTENDED } };
    const { env } = this.unattended;
    if (confinement)
      return (await this.sandboxes()).launch(launch, confinement, env, { control: network, isBackground, onNotice });
    if (process.platform !== "linux" || launch.input !== undefined) return launchDirectly(launch, env);
    if (this.shells?.env !== env || this.shells.pool.isExhausted) {
      this.shells?.pool.retire();
      this.shells = { pool: new ShellPool(new UnconfinedHost(env)), env };
    }
    return this.shells.pool.launch(launch);
  }
}

/**
 * Resolves when the command exits, times out or is aborted. Resolves with undefined if it moves to the background
 * first.
 */
function firstEnding(
  { exited }: Launched,
  call: CommandCall,
  { signal, detach }: CallControl,
  limit: TimeLimit,
): Promise<Ending | undefined> {
  return new Promise((resolve) => {
    void limit.reached.then(() => settle(call.isBackground ? undefined : { kind: "timeout" }));
    const abort = (): void => settle({ kind: "aborted" });
    const leave = (): void => settle(undefined);
    const grace = setTimeout(
      () => (detach?.aborted ? leave() : detach?.addEventListener("abort", leave)),
      DETACH_AFTER_MS,
    );
    function settle(ending: Ending | undefined): void {
      clearTimeout(grace);
      signal?.removeEventListener("abort", abort);
      resolve(ending);
    }
    signal?.addEventListener("abort", abort);
    if (signal?.aborted) abort();
    void exited.then(settle);
  });
}

function waitAtMost(ms: number, work: Promise<unknown>): Promise<unknown> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    void work.then(() => {
      clearTimeout(timer);
      resolve(undefined);
    });
  });
}
