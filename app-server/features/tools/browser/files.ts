// Serves a static page's files to the browser. A page gets only what Read could show without asking.

import { isUtf8 } from "node:buffer";
import { dirname, extname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { messageOf } from "../../../../shared/protocol/errors";
import { locate } from "../../../core/approvals/access";
import { decide } from "../../../core/approvals/policy";
import type { ToolContext } from "../../../core/tools/tool";
import { FILE_ORIGINS, type ServedFile } from "../../../platform/environment/browser/calls";
import { displayPath, within } from "../../../platform/environment/paths";
import { isBinary } from "../../../platform/environment/text";

/** A browser recognises images, fonts and media by their content, and takes these only under their own type. */
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".htm": "text/html",
  ".xhtml": "application/xhtml+xml",
  ".css": "text/css",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".cjs": "text/javascript",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".xml": "application/xml",
  ".pdf": "application/pdf",
  ".wasm": "application/wasm",
};

export function addressOfFile(path: string, workDir: string): string {
  const inner = within(workDir, path);
  if (inner === undefined) return FILE_ORIGINS.machine + pathToFileURL(path).pathname;
  return `${FILE_ORIGINS.project}/${inner.split("/").map(encodeURIComponent).join("/")}`;
}

export class PageFiles {
  /** Why a file was not served, for the model. */
  readonly refusals = new Set<string>();

  /** The user has allowed `approvedPath` on a card. */
  constructor(
    private readonly context: ToolContext,
    private readonly approvedPath: string | undefined,
  ) {}

  async read(url: string, pageUrl = ""): Promise<ServedFile> {
    try {
      for (const path of this.candidatesFor(new URL(url), pageUrl)) {
        const content = await this.contentOf(path);
        if (content) return { url, content };
      }
    } catch (error) {
      this.refusals.add(`The page did not get ${url}: ${messageOf(error)}`);
    }
    return { url };
  }

  private candidatesFor({ origin, pathname }: URL, pageUrl: string): string[] {
    const name = pathname.replace(/\/$/, "/index.html");
    if (origin === FILE_ORIGINS.machine) return [fileURLToPath(`file://${name}`)];
    // A site in a folder such as `public` means that folder by `/`.
    const pageFolder = pageUrl.startsWith(`${origin}/`) ? dirname(`${new URL(pageUrl).pathname}_`) : "/";
    return ["/", pageFolder].map((base) => join(this.context.workDir, decodeURIComponent(join(base, name))));
  }

  private async contentOf(given: string): Promise<ServedFile["content"]> {
    const { environment, workDir, policy } = this.context;
    const { kind, path, alias } = await locate(environment, workDir, given);
    const { behavior, reason } = decide("Read", { kind: "read", path, alias }, policy);
    if (behavior === "deny" || (behavior === "ask" && path !== this.approvedPath))
      throw new Error(`${displayPath(workDir, given)} may not be read. ${reason}`);
    const file = kind === "file" && (await environment.readFile({ path }));
    if (!file) return undefined;
    const { bytes } = file;
    const type = TYPES[extname(given).toLowerCase()] ?? (isBinary(bytes) ? "unknown/unknown" : "text/plain");
    return { bytes, type: isUtf8(bytes) && !isBinary(bytes) ? `${type}; charset=utf-8` : type };
  }
}
