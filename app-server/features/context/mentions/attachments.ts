import { messageOf } from "../../../../shared/protocol/errors";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Message } from "../../../../shared/protocol/turn";
import type { Attachment } from "../../../../shared/protocol/turn-methods";
import { describeRange } from "../../../../shared/state/wording";
import { locate } from "../../../core/approvals/access";
import { layersOf, policyContextOf } from "../../../core/approvals/context";
import { decide, readableFilter } from "../../../core/approvals/policy";
import type { Services } from "../../../core/services";
import { storeImage } from "../../../core/tools/images";
import { maskerFor } from "../../../core/tools/masks";
import { readForModel } from "../../../core/tools/read";
import { spill } from "../../../core/tools/spill";
import { displayPath } from "../../../platform/environment/paths";
import { describeFolder } from "./folder-listing";
import { resolveMentions, type Wanted } from "./resolve";

type Attached = Message["attachments"][number];

/** Attaching a file is the user's own act, so it needs no approval. A deny rule still holds. */
export async function readAttachments(
  services: Services,
  state: SessionState,
  attachments: Attachment[],
  mentioning: string,
): Promise<Pick<Message, "attachments" | "unmatchedMentions">> {
  const { blobs } = services.store;
  const { environment } = services;

  async function read({ path: given, selection, lines, text, image }: Wanted): Promise<Attached> {
    if (image !== undefined) return { path: given, ...(await storeImage(blobs, given, Buffer.from(image, "base64"))) };
    if (text !== undefined)
      return { path: given, text: await spill(blobs, maskerFor({ services, state }, given, text).mask(text)) };

    const own = await locate(environment, state.cwd, given);
    const path = displayPath(state.cwd, own.path);
    // The agent edits the worktree's copy, so that is the one to show, where there is one.
    const inWorktree = await environment.resolve({ from: state.workDir, path });
    const source = inWorktree.kind === "missing" ? own.path : inWorktree.path;
    const layers = await layersOf(services, state);
    const workspace = { services, state, environment, layers };
    const policy = await policyContextOf(services, state, layers);
    const verdict = decide("Read", { kind: "read", path: source, alias: own.alias }, policy);
    if (verdict.behavior === "deny") throw new Error(verdict.reason);
    if ((inWorktree.kind === "missing" ? own : inWorktree).kind === "folder")
      return { path: `${path}/`, text: await describeFolder(environment, source, readableFilter("Read", policy)) };
    if (selection) {
      const selected = maskerFor(workspace, own.path, selection.text).mask(selection.text);
      return { path, lines: describeRange(selection), text: await spill(blobs, selected) };
    }
    const page = lines && { offset: lines.startLine, limit: lines.endLine - lines.startLine + 1 };
    const { output, images, file } = await readForModel(workspace, source, page);
    return { path, lines: lines && describeRange(lines), text: output, image: images?.[0], file };
  }

  // The message still goes: a file that cannot be read must not cost the user their prompt.
  const refused = (path: string, error: unknown): Attached => ({
    path,
    text: `(Not attached: ${messageOf(error)})`,
    isRefused: true,
  });
  const { found, unmatched } = await resolveMentions(environment, state, mentioning, attachments);
  const all = await Promise.all(
    [...found, ...attachments].map(async (wanted) => ({
      ...(await read(wanted).catch((error: unknown) => refused(wanted.path, error))),
      mention: wanted.mention,
    })),
  );
  return {
    attachments: all.filter(
      (one, index) => !all.slice(0, index).some((earlier) => earlier.mention && isSame(one, earlier)),
    ),
    ...(unmatched.length && { unmatchedMentions: unmatched }),
  };
}

/** What a mention has attached is not attached again. */
function isSame(a: Attached, b: Attached): boolean {
  return a.path === b.path && a.lines === b.lines && a.text === b.text && a.image?.blobId === b.image?.blobId;
}
