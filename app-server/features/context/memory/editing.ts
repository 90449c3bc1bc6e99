// The methods with which the user reads, writes and deletes memories. A model can only propose such changes.

import { randomUUID } from "node:crypto";
import { basename, dirname, join } from "node:path";
import { requireConfirmation, TillerError } from "../../../../shared/protocol/errors";
import type { OfWorkspace } from "../../../../shared/protocol/spec";
import { readEditorState } from "../../../core/files/buffers";
import type { Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";
import type { FileWrite } from "../../../platform/environment/environment";
import { within, workspaceAt } from "../../../platform/environment/paths";
import { readText, versionOf } from "../../../platform/environment/text";
import { holdsSecret } from "../../../platform/secrets/formats";
import { MAX_SETTINGS_BYTES } from "../../../platform/settings/file-cache";
import { parseFrontmatter } from "../../../platform/settings/frontmatter";
import { fileNameFor, isMemoryFile, MAX_FILE_BYTES, parseMemory } from "./file-format";
import { agentMemoryFoldersOf, memoryFoldersOf, type MemoryFolder } from "./folders";

export function editingHandlers(services: Services): Pick<Handlers, `memory/${"read" | "save" | "delete"}`> {
  const { environment } = services;
  const read = (path: string): ReturnType<typeof readText> =>
    readText(environment, { from: path, path, maxBytes: MAX_SETTINGS_BYTES });

  async function foldersOf(workspace: OfWorkspace): Promise<MemoryFolder[]> {
    const roots = await workspaceAt(environment, workspace);
    return [...(await memoryFoldersOf(services, roots)), ...(await agentMemoryFoldersOf(services, roots))];
  }

  /** A project's links must stay within the project, since anyone may have committed them. */
  async function realPathIn({ project }: MemoryFolder, path: string): Promise<string> {
    const real = (await environment.resolve({ from: path, path })).path;
    if (!project || within(project, real) !== undefined) return real;
    throw new TillerError("forbidden", `${path} links out of the project.`);
  }

  async function write(change: FileWrite): Promise<void> {
    if ((await readEditorState(environment, change.path)).buffer)
      throw new TillerError("conflict", `${change.path} has unsaved edits in your editor. Nothing was written.`, []);
    await environment.writeFiles({ callId: randomUUID(), writes: [change] });
  }

  return {
    async "memory/read"({ path, ...workspace }) {
      const file = await read(await realPathIn(folderOf(await foldersOf(workspace), path), path));
      if (!file) throw noSuchMemory(path);
      return { text: file.text, version: file.version };
    },

    async "memory/save"({ text, path: given, scope = "project", baseVersion = null, ...workspace }) {
      const bytes = Buffer.from(text);
      if (bytes.length > MAX_FILE_BYTES) throw new TillerError("tooLarge", "A memory has at most 64 KiB. Split it.");
      if (holdsSecret(text))
        throw new TillerError(
          "invalidParams",
          "It seems to hold a secret. Say where that is kept, and not what it is.",
        );
      const { body } = parseFrontmatter(given ?? "The memory", text);
      if (!body) throw new TillerError("invalidParams", "The memory is empty. Write something, or delete it.");

      const folders = await foldersOf(workspace);
      const home = folders.find((folder) => folder.scope === scope);
      const path = given ?? (home && join(home.path, fileNameFor(body)));
      if (!path) throw new TillerError("folderMissing", "A project's memory needs a project. Open a folder first.");
      const folder = folderOf(folders, path);
      const { version } = parseMemory(folder, path, { text, version: versionOf(bytes) });
      const real = await realPathIn(folder, path);
      const before = await read(real);
      if (before && !given) throw new TillerError("alreadyExists", "That is a memory already.");
      if ((before?.version ?? null) !== baseVersion) throw changedMeanwhile(path);
      await write({ path: real, ifVersion: baseVersion, content: { bytes, mode: "file" } });
      return { path, version };
    },

    async "memory/delete"({ path, baseVersion, confirm, ...workspace }) {
      const folder = folderOf(await foldersOf(workspace), path);
      // If the file is a link, the link is deleted and its target stays.
      const own = join(await realPathIn(folder, dirname(path)), basename(path));
      const file = await environment.readFile({ path: own });
      if (!file) throw noSuchMemory(path);
      const content = await realPathIn(folder, path)
        .then(read)
        .catch(() => null);
      if (baseVersion !== undefined && content?.version !== baseVersion) throw changedMeanwhile(path);
      requireConfirmation(confirm, `deletes ${path}`);
      await write({ path: own, ifVersion: file.version, content: null });
      return { text: content?.text ?? null };
    },
  };
}

function folderOf(folders: MemoryFolder[], path: string): MemoryFolder {
  const folder = folders.find((one) => within(one.path, path));
  if (!folder || !isMemoryFile(basename(path))) throw noSuchMemory(path);
  return folder;
}

function noSuchMemory(path: string): TillerError {
  return new TillerError("notFound", `${path} is not a memory. List them with memory/list.`);
}

function changedMeanwhile(path: string): TillerError {
  return new TillerError("conflict", `${path} has changed since it was read. Nothing was written.`, [
    { path, reason: "it has changed since" },
  ]);
}
