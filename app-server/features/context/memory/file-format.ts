// A memory's Markdown file, and its name.

import type { Memory } from "../../../../shared/features/memory/protocol";
import { TillerError } from "../../../../shared/protocol/errors";
import { startOf } from "../../../../shared/state/wording";
import { displayPath } from "../../../platform/environment/paths";
import { isBinary, versionOf } from "../../../platform/environment/text";
import { holdsSecret } from "../../../platform/secrets/formats";
import { flagOf, parseFrontmatter } from "../../../platform/settings/frontmatter";
import type { MemoryFolder } from "./folders";

export const MAX_FILE_BYTES = 64 * 1024;
const MAX_NAME_CHARACTERS = 40;

export function isMemoryFile(name: string): boolean {
  return /^(?!\.|readme\.).*\.md$/i.test(name);
}

/** Throws if Tiller would not use the file. */
export function parseMemory(place: MemoryFolder, path: string, file: { text: string; version: string }): Memory {
  const { text, version } = file;
  if (isBinary(Buffer.from(text)))
    throw new TillerError("invalidSettings", `${path} is binary or UTF-16. Save it as UTF-8.`);
  if (holdsSecret(text))
    throw new TillerError("invalidSettings", `${path} seems to hold a secret, so it is not used. Remove the secret.`);
  const { fields, body: content } = parseFrontmatter(path, text);
  const named = [fields.get("title"), fields.get("description"), fields.get("name")].find(
    (value) => value && typeof value === "string",
  );
  const title = startOf(
    (named as string | undefined) ??
      content
        .split("\n", 1)
        .join()
        .replace(/^#+\s*/, ""),
  );
  const keywords = [fields.get("keywords"), fields.get("tags")]
    .flat()
    .filter((value) => typeof value === "string")
    .join(", ");
  const always = flagOf(path, fields, "always", "alwaysapply") ?? place.scope === "agent";
  const name = `${place.scope}/${displayPath(place.path, path).slice(0, -3)}`;
  return { name, path, scope: place.scope, title, content, keywords, always, version };
}

/** The memory's first words, and enough of its hash that two memories which begin alike do not collide. */
export function fileNameFor(content: string): string {
  const words = content.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const start = [...words.slice(0, 6).join("-")].slice(0, MAX_NAME_CHARACTERS).join("").replace(/-$/, "");
  return `${start || "memory"}-${versionOf(Buffer.from(content)).replace(/\W|_/g, "").slice(0, 4).toLowerCase()}.md`;
}
