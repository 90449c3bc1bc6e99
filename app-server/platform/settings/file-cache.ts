import { TillerError } from "../../../shared/protocol/errors";
import type { Environment } from "../environment/environment";
import { isBinary, textOf } from "../environment/text";
import type * as formats from "./formats";

export const MAX_SETTINGS_BYTES = 1024 * 1024;

export type SettingsParser = keyof typeof formats;

/** Caches parsed configuration files. Each read checks the file's stamp, so an edit takes effect from the next step. */
export class FileCache {
  private readonly parsed = new Map<string, { stamp: string; value: unknown }>();

  /** Undefined if there is no such file. */
  async read<T>(
    environment: Environment,
    path: string,
    parse: (path: string, text: string) => T | Promise<T>,
  ): Promise<T | undefined> {
    const stamp = await environment.stamp({ path });
    if (stamp === null) return undefined;
    const known = this.parsed.get(path);
    if (known?.stamp === stamp) return known.value as T;
    const real = await environment.resolve({ from: path, path });
    const file = await environment.readFile({ path: real.path, maxBytes: MAX_SETTINGS_BYTES });
    if (!file) return undefined;
    if (isBinary(file.bytes))
      throw new TillerError("invalidSettings", `${path} is binary or UTF-16. Save it as UTF-8.`);
    const value = await parse(path, textOf(file.bytes));
    this.parsed.set(path, { stamp, value });
    return value;
  }

  /** The parsers and the settings schema load with the first file that exists. */
  readSettings(
    environment: Environment,
    path: string,
    parser: SettingsParser,
  ): Promise<formats.ParsedSettings | undefined> {
    return this.read(environment, path, async (file, text) => (await import("./formats"))[parser](file, text));
  }
}
