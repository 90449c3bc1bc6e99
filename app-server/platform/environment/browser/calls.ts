// The arguments and the result of `Environment.browse`. See docs/browser.md.

/**
 * The addresses at which pages see files: the session's folder, and the whole machine. The browser reads no file itself.
 * It asks its caller, which applies the read policy.
 */
export const FILE_ORIGINS = { project: "http://project.localhost", machine: "http://files.localhost" };

export const BROWSER_ACTIONS = [
  "open",
  "read",
  "click",
  "type",
  "hover",
  "back",
  "screenshot",
  "console",
  "eval",
] as const;

export interface BrowserStep {
  action: (typeof BROWSER_ACTIONS)[number] | "reload";
  url?: string;
  /** A reference from the page's tree, or a CSS selector. */
  ref?: string;
  /** What to type, wait for or evaluate. With a click, it answers a prompt. */
  text?: string;
  key?: string;
  /** A dialog that the step opens is dismissed, and not accepted. */
  dismiss?: boolean;
  viewport?: { width: number; height: number };
}

export interface ServedFile {
  url: string;
  /** Left out if there is no such file, or it may not be read. */
  content?: { bytes: Uint8Array; type: string };
}

export interface ConsoleEntry {
  level: "error" | "warning" | "log" | "request";
  text: string;
  /** How often it was repeated. */
  count: number;
}

export interface BlockedHost {
  host: string;
  /** Left out if all that it lacks is the user's approval. */
  reason?: string;
}

export interface BrowserResult {
  /** Set while the step waits for these addresses' files. Call again with `files`, and no step. */
  wantedFiles?: string[];
  /** The step needs these hosts. Once the user allows them, take the step again, or reload if it `wasTaken`. */
  questions?: { host: string; rule?: string }[];
  wasTaken?: boolean;
  /** Why the step failed. */
  problem?: string;
  page?: { url: string; title?: string; status?: number };
  tree?: string;
  /** The tree after the previous step, if this one has stayed on the same page. */
  treeBefore?: string;
  screenshot?: Uint8Array;
  /** What an expression gave, as JSON. */
  value?: string;
  console?: ConsoleEntry[];
  blocked?: BlockedHost[];
  /** Sentences about dialogs, tabs and downloads. */
  notes?: string[];
}
