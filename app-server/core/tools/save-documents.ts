// Writes the documents of one tool call, on the disk and in editors: all of them, or none.

import type { ContentChange, Environment } from "../../platform/environment/environment";
import { mergeIntoBuffer, showInEditors, undoWrites } from "../files/buffers";
import type { DocumentWrite } from "./documents";
import { ToolError, type Workspace } from "./tool";

/** Returns the paths whose change is in the user's editor, and not on the disk. */
export async function saveDocuments(workspace: Workspace, callId: string, writes: DocumentWrite[]): Promise<string[]> {
  // A change is recorded before it is made, so that it can be undone even after a crash.
  await workspace.beforeWrite?.(writes);
  try {
    return await write(workspace.environment, callId, writes);
  } catch (error) {
    // The opposite record cancels the first.
    await workspace.beforeWrite?.(writes.map(reversed));
    throw error;
  }
}

/** Buffers are changed first, because they can be changed back even if the disk fails. */
async function write(environment: Environment, callId: string, all: DocumentWrite[]): Promise<string[]> {
  const inBuffers: DocumentWrite[] = [];
  const onDisk = all.filter(({ saveInBuffer }) => !saveInBuffer);
  try {
    for (const one of all.filter(({ saveInBuffer }) => saveInBuffer)) {
      await one.saveInBuffer?.();
      inBuffers.push(one);
    }
    const writes = onDisk.map(({ path, ifVersion, before, after }) => ({
      path,
      ifVersion,
      // A write keeps the permissions that the file has by then.
      content: before && after ? { bytes: after.bytes, mode: after.mode } : after,
    }));
    if (writes.length) await environment.writeFiles({ callId, writes });

    const shown = await Promise.all(
      onDisk.map(async (one) => (one.before && one.after ? showInEditors(environment, one) : "saved")),
    );
    inBuffers.push(...onDisk.filter((_, index) => shown[index] === "unsaved"));
    const conflicting = onDisk[shown.indexOf("conflict")];
    if (!conflicting) return inBuffers.map(({ path }) => path);
    await undoWrites(
      environment,
      onDisk.filter((one) => !inBuffers.includes(one)),
    );
    throw new ToolError(
      `The user has just typed at the same place in ${conflicting.path}. Nothing was changed; read it again.`,
    );
  } catch (error) {
    for (const one of inBuffers) await mergeIntoBuffer(environment, reversed(one));
    throw error;
  }
}

function reversed({ path, before, after }: ContentChange): ContentChange {
  return { path, before: after, after: before };
}
