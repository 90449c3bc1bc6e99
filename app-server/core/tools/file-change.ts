import * as z from "zod";
import type { EditDiff } from "../../../shared/protocol/approval";
import type { VersionedFile } from "../../platform/environment/environment";
import { displayPath } from "../../platform/environment/paths";
import { isBinary, textOf } from "../../platform/environment/text";
import { ToolError, type PreparedCall, type ToolContext } from "./tool";

export const FilePath = z.string().min(1).describe("Absolute, or relative to the working folder.");

/** A change's diff goes into the log and onto a card, which bounds the file. */
const MAX_CHANGED_FILE_BYTES = 5 * 1024 * 1024;

interface Target {
  path: string;
  name: string;
  file: VersionedFile | null;
}

/** What Edit and Write share. The change is worked out once, so the diff on the card is the one that is written. */
export async function prepareChange(
  filePath: string,
  { environment, workDir, callId }: ToolContext,
  change: (target: Target) => Uint8Array | Promise<Uint8Array>,
): Promise<PreparedCall> {
  const { path } = await environment.resolve({ from: workDir, path: filePath });
  const name = displayPath(workDir, path);

  async function workOut(): Promise<{ file: VersionedFile | null; bytes: Uint8Array; diff: EditDiff }> {
    const file = await environment.readFile({ path, maxBytes: MAX_CHANGED_FILE_BYTES });
    if (file && isBinary(file.bytes)) throw new ToolError(`${name} is binary or UTF-16, and is left as it is.`);
    const bytes = await change({ path, name, file });
    const { diffOf } = await import("./edit-diff");
    return { file, bytes, diff: diffOf(name, file && textOf(file.bytes), textOf(bytes)) };
  }
  let plan: ReturnType<typeof workOut> | undefined;

  return {
    access: { kind: "write", path },
    async preview() {
      const { file, diff } = await (plan ??= workOut());
      return { diff, version: file?.version ?? null };
    },
    async run() {
      const { file, bytes, diff } = await (plan ??= workOut());
      // The user may have saved since the read, and their work wins.
      const write = { path, ifVersion: file?.version ?? null, content: { bytes, mode: file?.mode ?? "file" } };
      const [version] = await environment.writeFiles({ callId, writes: [write] });
      return {
        output: `${file ? "Changed" : "Created"} ${name} (+${diff.added} -${diff.removed}).`,
        file: { path, version: version ?? "" },
        diff,
      };
    },
  };
}
