// One user's machine: a project, a TILLER_HOME, a model, and the built `tiller`.

import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CACHE } from "../../scripts/programs";
import type { Step } from "./model/script";
import { API_KEY, startModel } from "./model/server";

export const ROOT = resolve(import.meta.dirname, "../..");
export const TILLER = join(ROOT, "dist/server/tiller.cjs");
/** All homes share their compiled code, so that Tiller starts as it does for a user who has run it before. */
export const COMPILED = join(CACHE, "compiled");

export const MODELS = {
  anthropic: "anthropic/claude-sonnet-5-5",
  openai: "openai/gpt-5.6-terra",
  "openai-chat": "openai-chat/local-coder",
};

export interface WorldOptions {
  /** In place of a new temporary folder. It is emptied. */
  base?: string;
  files?: Record<string, string | Buffer>;
  /** Commit the files to a new repository. */
  git?: boolean;
  model?: Step[] | Step;
  /** False for a local server that takes any request. */
  needsKey?: boolean;
  /** The model refuses a larger request as too long. */
  maxBytes?: number;
  /** The model keeps to this provider's rules, besides those of the model's family. */
  provider?: string;
  /** The script, and not the model by itself, answers a reminder to check changed code. */
  seesReminders?: boolean;
  tls?: { key: string; cert: string };
  /** The user's settings.json. */
  settings?: object | string;
  /** Laid over the defaults. `undefined` removes one. */
  env?: Record<string, string | undefined>;
}

/** For hooks.ts, which checks and ends them after each test. */
export const createdWorlds = [];

/** What a run of the tests adds to each world. */
export const additions = [];

export type World = Awaited<ReturnType<typeof createWorld>>;

export async function createWorld(options: WorldOptions = {}) {
  const base = options.base ?? realpathSync(mkdtempSync(join(tmpdir(), "tiller-")));
  if (options.base) rmSync(base, { recursive: true, force: true });
  const [project, home, userHome] = ["shop", "tiller", "home"].map((name) => join(base, name));
  for (const folder of [project, home, userHome, COMPILED]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  symlinkSync(COMPILED, join(home, "cache"), "junction");
  const model = await startModel(options.model ?? [], options);
  const children = [];
  // Nothing of the developer's own gets in: no key, no address, no git configuration.
  const env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    HOME: userHome,
    TILLER_HOME: home,
    TILLER_MODEL: MODELS.anthropic,
    ANTHROPIC_API_KEY: API_KEY,
    ANTHROPIC_BASE_URL: model.url,
    OPENAI_API_KEY: API_KEY,
    OPENAI_BASE_URL: `${model.url}/v1`,
    // The scripted model answers this with a 404. Nothing looks for the developer's own Ollama or LM Studio either.
    TILLER_PRICE_LIST_URL: `${model.url}/prices.json`,
    TILLER_FIND_SERVERS: "off",
    GIT_CONFIG_NOSYSTEM: "1",
    npm_config_update_notifier: "false",
    ...options.env,
  };

  const path = (name: string) => resolve(project, name);
  const world = {
    base,
    project,
    home,
    env,
    model,
    path,
    exists: (name: string) => existsSync(path(name)),
    readFile: (name: string, encoding: BufferEncoding = "utf8") => readFileSync(path(name), encoding),
    writeFile(name: string, content: string | Buffer) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), content);
    },
    git: (...args: string[]) => execFileSync("git", args, { cwd: project, env, encoding: "utf8" }).trimEnd(),

    /** A process that has ended may linger as a zombie until it is reaped. */
    isRunning: (pid: number) =>
      /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)]).stdout.toString()),

    /** For a process that is no child of ours, there is no event to wait on. */
    async ended(pid: number) {
      while (world.isRunning(pid)) await sleep(20);
    },

    /** Runs `tiller` to its end, with no terminal. */
    cli: (...args: string[]) =>
      new Promise<{ code: number; stdout: string; stderr: string }>((done) => {
        const child = execFile(process.execPath, [TILLER, ...args], { cwd: project, env }, (_, stdout, stderr) => {
          done({ code: child.exitCode, stdout, stderr });
        });
        child.stdin.end();
      }),
    spawn: (...args: string[]) => world.spawnWith(env, ...args),
    spawnWith(variables: NodeJS.ProcessEnv, ...args: string[]) {
      const child = spawn(process.execPath, [TILLER, ...args], { cwd: project, env: variables });
      children.push(child);
      return child;
    },

    async [Symbol.asyncDispose]() {
      model.close();
      await Promise.all(children.map((child) => endProcess(child, "SIGTERM")));
      if (existsSync(join(home, "daemon"))) await world.cli("daemon", "stop");
      rmSync(base, { recursive: true, force: true, maxRetries: 5 });
    },
  };

  createdWorlds.push(world);
  world.writeFile(join(userHome, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
  for (const [name, content] of Object.entries(options.files ?? {})) world.writeFile(name, content);
  const { settings } = options;
  if (settings)
    world.writeFile(join(home, "settings.json"), typeof settings === "string" ? settings : JSON.stringify(settings));
  if (options.git) {
    world.git("init", "--quiet", "--initial-branch=main");
    world.git("add", "--all");
    world.git("commit", "--quiet", "--allow-empty", "--message=Start");
  }
  for (const add of additions) await add(world);
  return world;
}

export async function endProcess(child, signal: NodeJS.Signals) {
  if (child.exitCode !== null || child.signalCode) return;
  child.kill(signal);
  await once(child, "exit");
}
