import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { TillerError } from "../../../shared/protocol/errors";
import type { Environment } from "../environment/environment";
import { isSameOrigin } from "./address";
import { readKey } from "./key-text";
import type { Provider } from "./providers";

const COMMAND_TIMEOUT_MS = 60_000;

type Place = Pick<Provider, "name" | "baseUrl">;

interface SecretPlace {
  variable?: string;
  command?: string;
  /** What an error calls the command. */
  setting: string;
}

/** Provider keys, which live in memory alone. A client's key wins, then the environment's, then a command's. */
export class Keys {
  private readonly fromClients = new Map<string, { key: string; baseUrl: string | undefined }>();
  private readonly fromCommands = new Map<string, string>();
  /** What was pasted, by the key that was read from it, where the two differ. */
  private readonly pasted = new Map<string, string>();

  constructor(
    private readonly variables: NodeJS.ProcessEnv,
    private readonly local: Environment,
  ) {}

  /** With `baseUrl`, the key is used only while the provider is at that origin. */
  set(provider: string, key: string | null, baseUrl?: string): void {
    if (key === null) this.fromClients.delete(provider);
    else this.fromClients.set(provider, { key, baseUrl });
  }

  /** Returns the keys that are not the exact value of a variable, each with a name for its mask. */
  all(): [name: string, key: string][] {
    const fromClients = [...this.fromClients.values()].map(({ key }) => key);
    return [...fromClients, ...this.fromCommands.values(), ...this.pasted.keys()].map((key) => ["api-key", key]);
  }

  hasKey(provider: Provider): boolean {
    return Boolean(this.fromClient(provider) ?? this.fromVariable(provider.apiKeyEnv) ?? provider.apiKeyCommand);
  }

  isReady(provider: Provider): boolean {
    return !provider.needsKey || this.hasKey(provider);
  }

  /** `given` replaces the provider's own key, even if it is empty. */
  async keyFor(provider: Provider, given?: string): Promise<string | undefined> {
    const { name, apiKeyEnv: variable, apiKeyCommand: command } = provider;
    const entered = given ?? this.fromClient(provider);
    if (entered !== undefined) return this.read(entered, `The API key for ${name}`, provider);
    const key = await this.secret({ variable, command, setting: "apiKeyCommand" });
    const source = this.fromVariable(variable) ? `The key in ${variable}` : `The key from ${name}'s apiKeyCommand`;
    if (key) return this.read(key, source, provider);
    if (!provider.needsKey) return undefined;
    const otherWay = variable ? `set ${variable}` : "name an apiKeyCommand in the settings";
    throw new MissingKey(
      name,
      `There is no API key for ${name}. Enter one in the editor, or ${otherWay}.`,
      () => this.fromClient(provider) !== undefined,
    );
  }

  /**
   * Reads any secret from its variable, or else from its command. Undefined if the variable is empty and there is no
   * command.
   */
  async secret({ variable, command, setting }: SecretPlace, signal?: AbortSignal): Promise<string | undefined> {
    return this.fromVariable(variable) ?? (command ? this.run(command, setting, signal) : undefined);
  }

  /** Forgets a key that the provider refused. Returns whether it came from a command, which will then be run again. */
  expire(key: string | undefined): boolean {
    const [command] = [...this.fromCommands].find(([, given]) => given === (this.pasted.get(key ?? "") ?? key)) ?? [];
    return command !== undefined && this.fromCommands.delete(command);
  }

  private fromClient({ name, baseUrl }: Place): string | undefined {
    const given = this.fromClients.get(name);
    return !given?.baseUrl || isSameOrigin(given.baseUrl, baseUrl) ? given?.key : undefined;
  }

  private read(pasted: string, source: string, { apiKeyHeader }: Provider): string {
    try {
      const key = readKey(pasted, source, apiKeyHeader);
      if (key !== pasted) this.pasted.set(key, pasted);
      return key;
    } catch (error) {
      // The command must run again once the user has corrected what it prints.
      this.expire(pasted);
      throw error;
    }
  }

  private fromVariable(name: string | undefined): string | undefined {
    return (name && this.variables[name]?.trim()) || undefined;
  }

  private async run(command: string, setting: string, signal?: AbortSignal): Promise<string> {
    const known = this.fromCommands.get(command);
    if (known) return known;
    const { ending, output } = await this.local.runCommand(
      {
        callId: randomUUID(),
        command: `exec 2>/dev/null\n${command}`,
        cwd: homedir(),
        timeoutMs: COMMAND_TIMEOUT_MS,
        maxCharacters: 100_000,
      },
      { signal },
    );
    // Only the first line is the key, because password managers print notes beneath it.
    const key = output.trim().split(/\r?\n/)[0];
    if (ending?.kind !== "exit" || ending.code !== 0 || !key) {
      throw new TillerError("authentication", `The ${setting} gave no key. Run it in a terminal to see why.`);
    }
    this.fromCommands.set(command, key);
    return key;
  }
}

/** A request lacks what only a client can give: a key, or one of the editor's models. */
export class MissingKey extends TillerError {
  constructor(
    readonly provider: string,
    message: string,
    /** Whether a client has given it since. */
    readonly hasArrived: () => boolean,
  ) {
    super("missingKey", message);
  }
}
