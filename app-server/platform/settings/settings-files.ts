import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";
import { isKind } from "../../../shared/protocol/errors";
import type { Environment } from "../environment/environment";
import { readText } from "../environment/text";
import type { SettingsEdit } from "./edit";
import { MAX_SETTINGS_BYTES, type FileCache } from "./file-cache";
import type { ParsedSettings } from "./formats";
import type { Settings } from "./schema";
import { settingsFromVariables } from "./variables";

/** An edit starts again if someone else saves the file under it. */
const EDIT_ATTEMPTS = 10;

const NO_FILE: ParsedSettings = { settings: {}, warnings: [] };

/** The user's own settings. */
export interface UserSettings {
  /** The path of the user's settings file. Empty if the settings are not kept in a file. */
  readonly userFile: string;
  user(): Promise<ParsedSettings>;
  layers(): Promise<(ParsedSettings & { file: string })[]>;
  realPaths(): Promise<{ home: string; settingsFile: string }>;
  edit(editsFor: (settings: Settings) => SettingsEdit[]): Promise<void>;
  /** Calls the listener whenever a read finds that the settings have changed. */
  onChange(listener: (settings: Settings) => void): void;
}

export class SettingsFiles implements UserSettings {
  readonly userFile: string;
  private readonly listeners: ((settings: Settings) => void)[] = [];
  private real: { home: string; settingsFile: string } | undefined;
  private last: { read: Settings; merged: Settings } | undefined;

  constructor(
    private readonly home: string,
    private readonly variables: NodeJS.ProcessEnv,
    /** The server's own machine, where the user's file lives. */
    private readonly local: Environment,
    private readonly files: FileCache,
    /** The settings that a program on the SDK lays over the user's. */
    private readonly given: Settings,
  ) {
    this.userFile = join(home, "settings.json");
  }

  onChange(listener: (settings: Settings) => void): void {
    this.listeners.push(listener);
  }

  /** The user's settings, with the environment's variables over them. */
  async user(): Promise<ParsedSettings> {
    const { settings, warnings } =
      (await this.files.readSettings(this.local, this.userFile, "parseSettings")) ?? NO_FILE;
    if (settings !== this.last?.read) {
      this.last = { read: settings, merged: { ...settings, ...this.given, ...settingsFromVariables(this.variables) } };
      this.real = undefined;
      for (const listener of this.listeners) listener(this.last.merged);
    }
    return { settings: this.last.merged, warnings };
  }

  async realPaths(): Promise<{ home: string; settingsFile: string }> {
    const real = async (path: string): Promise<string> => (await this.local.resolve({ from: path, path })).path;
    return (this.real ??= { home: await real(this.home), settingsFile: await real(this.userFile) });
  }

  /**
   * Includes the deny and ask rules that the user gave Claude Code. Its allow rules are left out, because they were
   * written for its own way of matching.
   */
  async layers(): Promise<(ParsedSettings & { file: string })[]> {
    const file = join(homedir(), ".claude", "settings.json");
    const { settings, warnings } = (await this.files.readSettings(this.local, file, "parseClaudeSettings")) ?? NO_FILE;
    const permissions = settings.permissions?.filter(({ behavior }) => behavior !== "allow");
    return [
      { file, warnings, settings: { permissions } },
      { file: this.userFile, ...(await this.user()) },
    ];
  }

  /** Edits the user's file in place: comments, layout and a link to it survive. A broken file is not touched. */
  async edit(editsFor: (settings: Settings) => SettingsEdit[]): Promise<void> {
    const { withEdits } = await import("./edit");
    const { parseSettings } = await import("./formats");
    for (let attempt = 1; ; attempt++) {
      const { path } = await this.local.resolve({ from: this.home, path: this.userFile });
      const file = await readText(this.local, { from: this.home, path, maxBytes: MAX_SETTINGS_BYTES });
      const before = file?.text ?? "";
      const text = withEdits(before, editsFor(parseSettings(this.userFile, before).settings));
      const write = {
        path,
        ifVersion: file?.version ?? null,
        content: { bytes: Buffer.from(text), mode: "file" as const },
      };
      try {
        await this.local.writeFiles({ callId: randomUUID(), writes: [write] });
        return;
      } catch (error) {
        if (!isKind(error, "conflict") || attempt === EDIT_ATTEMPTS) throw error;
      }
    }
  }
}
