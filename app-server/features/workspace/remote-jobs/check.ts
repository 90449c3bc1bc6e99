// An artifact comes from another machine and is untrusted, so all of it is checked before any of it is written.

import { hash } from "node:crypto";
import { join } from "node:path";
import {
  requireArtifactLimits,
  type Artifact,
  type ArtifactFile,
} from "../../../../shared/features/remote-jobs/protocol";
import { TillerError, type Conflict } from "../../../../shared/protocol/errors";
import { firstOf, revealHidden } from "../../../../shared/state/wording";
import { textHead } from "../../../../shared/util/truncate";
import type { Checkout } from "../../../platform/environment/checkout";
import { FILE_MODES, type Environment } from "../../../platform/environment/environment";
import { artifactIdOf } from "./artifact";
import type { JobBase } from "./bases";
import { problemWithPath, isGitFolder } from "./paths";
import { entriesOf, readBlobs } from "./trees";

/** As in Linux. */
const MAX_LINK_HOPS = 40;

type BytesOf = (path: string) => Uint8Array;
/** Returns the target of the link at this path, or undefined if there is no link. */
type TargetOf = (path: string) => Promise<string | undefined>;

export async function checkArtifact(
  environment: Environment,
  user: Checkout,
  base: JobBase,
  artifact: Artifact,
  bytesOf: BytesOf,
): Promise<void> {
  const { files } = artifact;
  requireArtifactLimits(files);
  const seen = new Set<string>();
  await requireAll(files, (file) => {
    const isRepeat = seen.has(file.path);
    seen.add(file.path);
    return problemWithPath(file.path) ?? (isRepeat ? "it is listed twice" : problemWithBytes(file, bytesOf(file.path)));
  });

  const entries = await entriesOf(user, base.base);
  const remaining = new Map([...entries].map(([path, { mode }]) => [path, FILE_MODES[mode] ?? "submodule"]));
  for (const { path, content } of files)
    if (content) remaining.set(path, content.mode);
    else remaining.delete(path);
  const folders = new Set([...remaining.keys()].flatMap(foldersAbove));

  const oldLinks = [...entries].filter(([path]) => remaining.get(path) === "link" && !seen.has(path));
  const oldTargets = await readBlobs(
    user,
    oldLinks.map(([, entry]) => entry),
  );
  const links = new Map(oldLinks.map(([path, { id }]) => [path, targetIn(oldTargets.get(id))]));
  for (const { path, content } of files) if (content?.mode === "link") links.set(path, targetIn(bytesOf(path)));
  const spellings = new Map([...links.keys()].map((path) => [folded(path), path]));
  // The user's folder may have links that the base lacks: ignored ones, and newer ones.
  const exactly: TargetOf = async (path) =>
    links.get(path) ?? (seen.has(path) ? undefined : linkAt(environment, join(user.folder, path)));
  const inAnyCase: TargetOf = (path) => exactly(spellings.get(folded(path)) ?? path);

  const sent = await entriesOf(user, base.sent);
  await requireAll(files, async ({ path, content }) => {
    if (!content) return sent.has(path) ? undefined : "it is to be deleted, and was never sent";
    for (const folder of foldersAbove(path)) {
      if ((await inAnyCase(folder)) !== undefined) return `it leads through the link ${folder}`;
      if (remaining.has(folder)) return `${folder} is not a folder in this project`;
    }
    if (folders.has(path)) return "it is also a folder";
    if (content.mode !== "link") return undefined;
    if (spellings.get(folded(path)) !== path) return "another link has the same name but for its case";
    return (await problemWithLink(path, exactly)) ?? problemWithLink(path, inAnyCase);
  });
  if (artifact.base !== base.sent) throw refusal("It was made from other files than those that were sent");
  if (artifact.artifactId !== artifactIdOf(artifact))
    throw refusal("Its list of files does not have the hash that it states");
}

function problemWithBytes({ content }: ArtifactFile, bytes: Uint8Array): string | undefined {
  if (!content) return undefined;
  if (bytes.length !== content.size) return `its size is stated as ${content.size} bytes, and ${bytes.length} arrived`;
  return hash("sha256", bytes) === content.sha256 ? undefined : "its content does not have the stated SHA-256 hash";
}

/** Walks as the file system would: a `..` after another link goes up from where that one points. */
async function problemWithLink(path: string, targetOf: TargetOf): Promise<string | undefined> {
  const target = (await targetOf(path)) ?? "";
  const outside = `it is a link to ${JSON.stringify(textHead(target, 200))}, outside the project's files`;
  const at: string[] = [];
  const ahead = path.split("/");
  let hops = 0;
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    if (isGitFolder(name) || (name === ".." && at.pop() === undefined)) return outside;
    if (["", ".", ".."].includes(name)) continue;
    const next = await targetOf([...at, name].join("/"));
    if (next === undefined) at.push(name);
    else if (/^($|\/|[a-z]:)|[\\\p{Cc}\ufffd]/iu.test(next) || next.length > 4095) return outside;
    else if (++hops > MAX_LINK_HOPS) return "it is a circular link";
    else ahead.unshift(...next.split("/"));
  }
  return undefined;
}

async function linkAt(environment: Environment, path: string): Promise<string | undefined> {
  // With `maxBytes: 0`, a folder or a non-empty file fails without being read.
  const file = await environment.readFile({ path, maxBytes: 0 }).catch(() => null);
  return file?.mode === "link" ? targetIn(file.bytes) : undefined;
}

/** A byte order mark is kept, since it is part of the name. */
function targetIn(bytes: Uint8Array = new Uint8Array()): string {
  return Buffer.from(bytes).toString();
}

/** Outermost first. */
function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** On macOS and Windows, names that differ only in letter case or Unicode form are the same file. */
function folded(path: string): string {
  return path.normalize().toLowerCase();
}

async function requireAll(
  files: ArtifactFile[],
  problemWith: (file: ArtifactFile) => string | undefined | Promise<string | undefined>,
): Promise<void> {
  const problems: Conflict[] = [];
  for (const file of files) {
    const reason = await problemWith(file);
    if (reason) problems.push({ path: file.path, reason });
  }
  if (problems.length)
    throw refusal(firstOf(problems.map(({ path, reason }) => `${path}: ${reason}`)).join("; "), problems);
}

function refusal(reason: string, problems?: Conflict[]): TillerError {
  return new TillerError(
    "badArtifact",
    `The job's changes are refused, and nothing was written. ${revealHidden(reason)}.`,
    problems,
  );
}
