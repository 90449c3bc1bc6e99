import { applyEdits, modify, parseTree } from "jsonc-parser";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Rule } from "../../../shared/protocol/approval";
import { isKind } from "../../../shared/protocol/errors";
import type { Environment } from "../environment/environment";
import { readText } from "../environment/text";
import { parseSettings, type ParsedSettings } from "./parse";
import type { Settings } from "./schema";
import { settingsFromVariables } from "./variables";

const MAX_SETTINGS_BYTES = 1024 * 1024;
/** An edit starts again if someone else saves the file under it. */
const EDIT_ATTEMPTS = 10;

const NO_FILE: ParsedSettings = { settings: {}, warnings: [] };

export interface SettingsEdit {
  /** -1 as the last key appends to a list. */
  path: (string | number)[];
  value: unknown;
}

/** The user's and the projects' `settings.json`. Each use reads the file, so an edit holds from the next step. */
export class SettingsFiles {
  readonly userFile: string;
  private lastUser: Settings | undefined;
  private readonly parsed = new Map<string, { version: string; result: ParsedSettings }>();

  constructor(
    private readonly home: string,
    private readonly variables: NodeJS.ProcessEnv,
    /** The server's own machine, where the user's file lives. */
    private readonly local: Environment,
    /** Hears the user's settings whenever they are found to have changed. */
    private readonly onUserChange: (settings: Settings) => void,
  ) {
    this.userFile = join(home, "settings.json");
  }

  /** The user's settings, with the environment's variables over them. */
  async user(): Promise<ParsedSettings> {
    const { settings, warnings } = await this.read(this.local, this.userFile);
    if (settings !== this.lastUser) this.onUserChange((this.lastUser = settings));
    return { settings: { ...settings, ...settingsFromVariables(this.variables) }, warnings };
  }

  /** A folder can restrict the agent, and grants it nothing. */
  async project(environment: Environment, cwd: string): Promise<{ rules: Rule[]; warnings: string[] }> {
    const file = join(cwd, ".tiller", "settings.json");
    if (file === this.userFile) return { rules: [], warnings: [] };
    const { settings, warnings } = await this.read(environment, file);
    const { permissions = [], ...rest } = settings;
    const rules = permissions.filter(({ behavior }) => behavior !== "allow");
    const ignored = Object.keys(rest).filter((key) => key !== "$schema");
    if (rules.length < permissions.length) ignored.push("allow rules");
    const refusal = `${file}: a project can only add deny and ask rules. Ignored: ${ignored.join(", ")}.`;
    return { rules, warnings: ignored.length ? [...warnings, refusal] : warnings };
  }

  /** Edits the user's file in place: comments, layout and a link to it survive. A broken file is not touched. */
  async edit(editsFor: (settings: Settings) => SettingsEdit[]): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      const { path } = await this.local.resolve({ from: this.home, path: this.userFile });
      const file = await readText(this.local, { from: this.home, path, maxBytes: MAX_SETTINGS_BYTES });
      let text = file?.text ?? "";
      const edits = editsFor(parseSettings(this.userFile, text).settings);
      if (!parseTree(text)) text = `${text && `${text.trimEnd()}\n`}{}\n`;
      for (const { path, value } of edits) {
        const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: 2 };
        text = applyEdits(text, modify(text, spelledAsIn(text, path), value, { formattingOptions }));
      }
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

  private async read(environment: Environment, path: string): Promise<ParsedSettings> {
    const file = await readText(environment, { from: this.home, path, maxBytes: MAX_SETTINGS_BYTES });
    if (!file) return NO_FILE;
    const known = this.parsed.get(path);
    if (known?.version === file.version) return known.result;
    const result = parseSettings(path, file.text);
    this.parsed.set(path, { version: file.version, result });
    return result;
  }
}

/** Keys are read in any letter case, so an edit has to find them in the file's own. */
function spelledAsIn(text: string, path: SettingsEdit["path"]): SettingsEdit["path"] {
  let node = parseTree(text);
  return path.map((key) => {
    const [name, value] =
      node?.children?.find(({ children }) => String(children?.[0]?.value).toLowerCase() === String(key).toLowerCase())
        ?.children ?? [];
    node = value;
    return (name?.value as string | undefined) ?? key;
  });
}
