// Learns the user's credentials, so that they can be masked wherever they turn up. They are kept in memory alone.

import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { REGENERABLE_FOLDERS } from "../../../shared/state/regenerable";
import type { Environment } from "../environment/environment";
import type { Keys } from "../models/keys";
import type { Settings } from "../settings/schema";
import { keyVariableOf } from "../settings/search-key";
import { credentialsOf, isDistinctive, type Credential } from "./credentials";
import { KnownValues } from "./known-values";
import { Masker } from "./masker";
import { CANDIDATE_GLOBS, credentialsInFile, hasSecretName, LOGINS_AT_HOME, mayHoldCredentials } from "./secret-files";

const MAX_SECRET_FILE_BYTES = 2 * 1024 * 1024;
const MAX_LISTED_FILES = 20_000;
const MAX_SECRET_FILES = 1000;
/** A listing is good for this many times as long as it took, which bounds the share of time that goes to listing. */
const LISTING_LIFE_FACTOR = 50;
/** A listing that was this quick is made again whenever the folder may have changed. */
const QUICK_LISTING_MS = 200;
const MAX_WAIT_MS = 5000;
const MAX_DEPTH = 10;
const LIST_CANDIDATES = [
  "--files",
  "--hidden",
  "--no-ignore",
  ...CANDIDATE_GLOBS.map((glob) => `--glob=${glob}`),
  ...[".git", ...REGENERABLE_FOLDERS].map((name) => `--glob=!${name}/`),
  `--glob=!/${"*/".repeat(MAX_DEPTH)}`,
];

interface Listing {
  files: string[];
  /** Settles when the files are listed, or when that has taken too long to wait for. */
  ready: Promise<void>;
  startedAt: number;
  /** Infinite while it is being made. */
  durationMs: number;
}

export class Secrets {
  private readonly known = new KnownValues();
  private readonly plain = new Masker(this.known);
  private readonly stamps = new Map<string, string>();
  private readonly listings = new Map<string, Listing>();
  private readonly learnedSettings = new WeakSet<object>();
  /** By file: the values that a session sees if the user has revealed that file to it. */
  private readonly valuesToReveal = new Map<string, { stamp: string; values: string[] }>();

  constructor(
    private readonly variables: NodeJS.ProcessEnv,
    private readonly keys: Pick<Keys, "all">,
  ) {
    this.learnNamed(variables);
  }

  /** Masks all that is known so far, except for the values in the `revealed` files. */
  masker(revealed: string[] = []): Masker {
    for (const [name, value] of this.keys.all()) this.learnKey(name, value);
    if (!revealed.length) return this.plain;
    return new Masker(this.known, new Set(revealed.flatMap((path) => this.valuesToReveal.get(path)?.values ?? [])));
  }

  learnSettings({
    providers,
    mcpServers,
    triggers,
    network,
    webSearch,
  }: Pick<Settings, "providers" | "mcpServers" | "triggers" | "network" | "webSearch">): void {
    for (const { apiKeyEnv, baseUrl, headers, query } of this.unlearned(providers)) {
      if (apiKeyEnv) this.learnKey(apiKeyEnv, this.variables[apiKeyEnv]);
      this.learnNamed({ baseUrl, ...headers, ...query });
    }
    for (const { url, headers, env, args = [] } of this.unlearned(mcpServers)) {
      this.learnNamed({ url, ...headers, ...env });
      for (const [index, argument] of args.entries()) {
        // An argument is either `--name=value` or `Name: value`, or else the value of the flag before it.
        const flagBefore = args[index - 1]?.match(/^--?([\w-]+)$/)?.[1];
        const [, name = flagBefore ?? "argument", value = argument] =
          /^-{0,2}([\w-]+)(?:=|: )(.+)/.exec(argument) ?? [];
        this.learnNamed({ [name]: value });
      }
    }
    for (const { secretEnv } of this.unlearned(triggers?.sources))
      if (secretEnv) this.learnKey(secretEnv, this.variables[secretEnv]);
    const searchKey = keyVariableOf(webSearch);
    if (searchKey) this.learnKey(searchKey, this.variables[searchKey]);
    this.learnNamed({ proxy: network?.proxy, url: webSearch?.url });
  }

  /** Learns the credentials among named values, such as a shell's variables. */
  learnNamed(values: Record<string, string | undefined>): void {
    for (const [name, value = ""] of Object.entries(values))
      this.learn(credentialsOf({ name, value, prefix: `${name}=` }));
  }

  /** Learns the logins of the user's command line tools, and Tiller's own in `home`. */
  async learnLogins(environment: Environment, home: string): Promise<void> {
    const folder = join(home, "mcp-logins");
    const own = (await environment.listFolder({ path: folder }).catch(() => [])).map((name) => join(folder, name));
    await this.learnFiles(environment, [...LOGINS_AT_HOME.map((name) => join(homedir(), name)), ...own]);
  }

  /** Learns the secret files directly in a folder, which costs next to nothing. */
  async learnTopOf(environment: Environment, folder: string): Promise<void> {
    const names = await environment.listFolder({ path: folder }).catch(() => []);
    await this.learnFiles(environment, names.map((name) => join(folder, name)).filter(mayHoldCredentials));
  }

  /**
   * Learns the secret files at any depth, ignored or not. `mayHaveChanged` says that an earlier listing may be out of
   * date.
   */
  async learnTree(environment: Environment, folder: string, mayHaveChanged: boolean): Promise<void> {
    for (const [listed, { startedAt, durationMs }] of this.listings) {
      const isInDoubt = listed === folder && mayHaveChanged && durationMs < QUICK_LISTING_MS;
      if (isInDoubt || performance.now() - startedAt > durationMs * LISTING_LIFE_FACTOR) this.listings.delete(listed);
    }
    const listing = this.listings.get(folder) ?? listSecretFiles(environment, folder);
    this.listings.set(folder, listing);
    await listing.ready;
    await this.learnFiles(environment, listing.files);
  }

  /** A value stays known after its file has changed or gone, since copies of it may not have. */
  async learnFiles(environment: Environment, paths: string[], isSecret = hasSecretName): Promise<void> {
    const stamps = await Promise.all(paths.map((path) => environment.stamp({ path }).catch(() => null)));
    for (const [index, path] of paths.entries()) {
      const stamp = stamps[index];
      if (!stamp || this.stamps.get(path) === stamp) continue;
      const text = await readSecretFile(environment, path);
      if (text === undefined) continue;
      this.learnText(path, text, isSecret(path));
      this.stamps.set(path, stamp);
    }
  }

  /** For content that is not on disk, such as an editor's unsaved text. */
  learnText(path: string, text: string, isSecret = hasSecretName(path)): void {
    if (text.length <= MAX_SECRET_FILE_BYTES) this.learn(credentialsInFile(path, text, isSecret));
  }

  async learnRevealed(environment: Environment, paths: string[]): Promise<void> {
    await this.learnFiles(environment, paths.filter(mayHoldCredentials));
    for (const path of paths) {
      const stamp = (await environment.stamp({ path }).catch(() => null)) ?? "";
      if (this.valuesToReveal.get(path)?.stamp === stamp) continue;
      const found = this.plain.find((await readSecretFile(environment, path)) ?? "");
      this.valuesToReveal.set(path, { stamp, values: found.map(({ value }) => value) });
    }
  }

  private unlearned<T extends object>(entries: Record<string, T> = {}): T[] {
    const fresh = Object.values(entries).filter((entry) => !this.learnedSettings.has(entry));
    for (const entry of fresh) this.learnedSettings.add(entry);
    return fresh;
  }

  /**
   * A value that is used as a key is a secret whatever its name, unless it is a plain word. Local servers take any,
   * such as `ollama`.
   */
  private learnKey(name: string, value = ""): void {
    if (isDistinctive(value)) this.known.add({ name, value });
  }

  private learn(credentials: Credential[]): void {
    for (const credential of credentials) this.known.add(credential);
  }
}

function listSecretFiles(environment: Environment, cwd: string): Listing {
  async function list(): Promise<void> {
    const { lines } = await environment.search({ cwd, args: LIST_CANDIDATES, maxLines: MAX_LISTED_FILES });
    const files = lines.map((name) => join(cwd, name)).filter(mayHoldCredentials);
    listing.files = files.sort((a, b) => a.length - b.length || a.localeCompare(b)).slice(0, MAX_SECRET_FILES);
    listing.durationMs = performance.now() - listing.startedAt;
  }
  const listing: Listing = {
    files: [],
    startedAt: performance.now(),
    durationMs: Infinity,
    // A folder that is missing or out of reach has no listing to keep.
    ready: Promise.race([
      list().catch(() => {
        listing.durationMs = 0;
      }),
      sleep(MAX_WAIT_MS, undefined, { ref: false }),
    ]),
  };
  return listing;
}

/** Empty for a binary file, and undefined for one that cannot be read. PowerShell writes UTF-16. */
async function readSecretFile(environment: Environment, path: string): Promise<string | undefined> {
  const file = await environment
    .resolve({ from: path, path })
    .then((real) => environment.readFile({ path: real.path, maxBytes: MAX_SECRET_FILE_BYTES }))
    .catch(() => null);
  if (!file) return undefined;
  const isUtf16 = file.bytes[0] === 0xff && file.bytes[1] === 0xfe;
  const text = new TextDecoder(isUtf16 ? "utf-16le" : "utf-8").decode(file.bytes);
  return text.includes("\0") ? "" : text;
}
