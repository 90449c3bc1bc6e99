import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { TillerError } from "../../../shared/protocol/errors";
import type { Environment } from "../environment/environment";
import type { Provider } from "./providers";

const COMMAND_TIMEOUT_MS = 60_000;

interface SecretPlace {
  variable?: string;
  command?: string;
  /** What an error calls the command. */
  setting: string;
}

/** Provider keys, which live in memory alone. A client's key wins, then the environment's, then a command's. */
export class Keys {
  private readonly fromClients = new Map<string, string>();
  private readonly fromCommands = new Map<string, string>();

  constructor(
    private readonly variables: NodeJS.ProcessEnv,
    private readonly local: Environment,
  ) {}

  set(provider: string, key: string | null): void {
    if (key === null) this.fromClients.delete(provider);
    else this.fromClients.set(provider, key);
  }

  /** Returns the keys that did not come from a variable, each with a name for its mask. */
  all(): [name: string, key: string][] {
    return [...this.fromClients.values(), ...this.fromCommands.values()].map((key) => ["api-key", key]);
  }

  hasFromClient(provider: string): boolean {
    return this.fromClients.has(provider);
  }

  isReady(provider: Provider): boolean {
    return !provider.needsKey || Boolean(this.known(provider) ?? provider.apiKeyCommand);
  }

  async keyFor(provider: Provider): Promise<string | undefined> {
    const place = { variable: provider.apiKeyEnv, command: provider.apiKeyCommand, setting: "apiKeyCommand" };
    const key = this.fromClients.get(provider.name) ?? (await this.secret(place));
    if (key || !provider.needsKey) return key || undefined;
    const variable = provider.apiKeyEnv ? `set ${provider.apiKeyEnv}` : "name an apiKeyCommand in the settings";
    throw new MissingKey(
      provider.name,
      `There is no API key for ${provider.name}. Enter one in the editor, or ${variable}.`,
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
    const [command] = [...this.fromCommands].find(([, given]) => given === key) ?? [];
    return command !== undefined && this.fromCommands.delete(command);
  }

  private known({ name, apiKeyEnv }: Provider): string | undefined {
    return this.fromClients.get(name) ?? this.fromVariable(apiKeyEnv);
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

export class MissingKey extends TillerError {
  constructor(
    readonly provider: string,
    message: string,
  ) {
    super("missingKey", message);
  }
}
