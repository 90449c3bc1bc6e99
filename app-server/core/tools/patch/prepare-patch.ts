// Works out what a patch does to each file. Its operations run in order on copies in memory, and nothing is written here.

import { basename, dirname, join } from "node:path";
import { textOf } from "../../../platform/environment/text";
import { locate, type LocatedPath } from "../../approvals/access";
import { deletionOf, requireText } from "../documents";
import { changeTo, locateFile, prepareChanges, shownTextOf, type Change, type Target } from "../file-change";
import { maskerFor, unmaskerFor } from "../masks";
import { ToolError, type PreparedCall, type ToolContext } from "../tool";
import { inStyleOf, requireReplaceable } from "../write";
import { applyHunks } from "./apply-hunks";
import { parsePatch, type Operation } from "./parse";

type Located = Operation & { place: LocatedPath; destination?: LocatedPath };

/** A file after the operations so far. `origin` is the file that its content comes from, which a move makes another. */
interface Draft {
  target: Target;
  origin: Target;
  bytes: Uint8Array | null;
}

export async function preparePatch(patch: string, context: ToolContext): Promise<PreparedCall> {
  const operations: Located[] = [];
  for (const operation of parsePatch(patch)) {
    const moveTo = operation.kind === "update" ? operation.moveTo : undefined;
    const place = await locateFile(operation.path, context);
    const destination = moveTo === undefined ? undefined : await locateDestination(moveTo, context);
    // Models sometimes move a file to the name that it has.
    operations.push({ ...operation, place, destination: destination?.alias === place.alias ? undefined : destination });
  }
  const places = operations.flatMap(({ place, destination }) => (destination ? [place, destination] : place));

  return prepareChanges(places, context, async (targetAt) => {
    const drafts = new Map<string, Draft>();
    const draftOf = ({ path }: LocatedPath): Draft => {
      const target = targetAt(path);
      const draft = drafts.get(path) ?? { target, origin: target, bytes: target.document?.bytes ?? null };
      drafts.set(path, draft);
      return draft;
    };
    for (const operation of operations) {
      const { kind, place, destination } = operation;
      if (kind === "delete" || destination) await refuseLink(operation, context);
      await applyOperation(operation, draftOf(place), context);
      if (destination) move(draftOf(place), draftOf(destination));
    }
    const changes = await changesOf([...drafts.values()], context);
    if (!changes.length) throw new ToolError("The patch changes nothing.");
    return changes;
  });
}

/** A file's new name is taken as it is written, since the move may be meant to replace a look-alike character. */
async function locateDestination(given: string, context: ToolContext): Promise<LocatedPath> {
  const { environment, workDir } = context;
  if (/[/\\]$/.test(given)) throw new ToolError(`${given} names a folder. Give the file's whole new path.`);
  const { alias: folder = workDir } = await locate(environment, workDir, dirname(given));
  const { path } = await environment.resolve({ from: folder, path: basename(given) });
  return { path, alias: join(folder, basename(given)) };
}

/** Paths are followed through links, so deleting a link would delete the file that it leads to. */
async function refuseLink(
  { place: { path, alias = path }, path: given }: Located,
  context: ToolContext,
): Promise<void> {
  if (alias === path) return;
  const entry = await context.environment.readFile({ path: alias, maxBytes: 0, describeLarge: true });
  if (entry?.mode === "link") throw new ToolError(`Nothing was changed: ${given} is a link. Use rm or mv for it.`);
}

async function applyOperation(operation: Operation, draft: Draft, context: ToolContext): Promise<void> {
  const { target, origin, bytes } = draft;
  const { name, document } = target;
  const unmask = unmaskerFor(context, origin, origin.document?.bytes);
  if (operation.kind === "add") {
    if (bytes && bytes !== document?.bytes) throw new ToolError(`Nothing was changed: the patch writes ${name} twice.`);
    if (bytes && document) requireReplaceable(name, document, context.knownFile(target.path));
    const text = unmask(operation.text);
    draft.bytes = Buffer.from(document ? await inStyleOf(document, text) : text);
    return;
  }
  if (!bytes) {
    const advice = operation.kind === "update" ? " To create it, use `*** Add File:`." : "";
    throw new ToolError(`Nothing was changed: ${name} does not exist.${advice}`);
  }
  if (operation.kind === "delete") draft.bytes = null;
  if (operation.kind === "delete" || !operation.hunks.length) return;
  requireText(name, { bytes });
  const hunks = operation.hunks.map((hunk) => ({
    ...hunk,
    anchors: hunk.anchors.map(unmask),
    // A mask may stand for several lines, as that of a private key does.
    lines: hunk.lines.flatMap(({ sign, text }) =>
      unmask(text)
        .split(/\r?\n/)
        .map((line) => ({ sign, text: line })),
    ),
  }));
  draft.bytes = applyHunks(name, bytes, hunks, (text) => maskerFor(context, origin.path, textOf(bytes)).mask(text));
}

function move(from: Draft, to: Draft): void {
  if (from === to) throw new ToolError(`Nothing was changed: both names lead to ${to.target.name}. Use mv.`);
  if (to.bytes) throw new ToolError(`Nothing was changed: ${to.target.name} already exists. Delete it first.`);
  to.origin = from.origin;
  to.bytes = from.bytes;
  from.origin = from.target;
  from.bytes = null;
}

async function changesOf(drafts: Draft[], context: ToolContext): Promise<Change[]> {
  const isGone = (target: Target): boolean => drafts.some((draft) => draft.target === target && !draft.bytes);
  const moves = drafts.filter(({ target, origin, bytes }) => bytes && !target.document && isGone(origin));
  const changes: Change[] = [];
  for (const draft of drafts) {
    const { target, origin, bytes } = draft;
    const old = target.document;
    if (!bytes) {
      if (!old || moves.some((moved) => moved.origin === target)) continue;
      changes.push({ target, before: shownTextOf(old.bytes), after: null, writes: [deletionOf(target.name, old)] });
    } else if (!old && origin.document) {
      const isMove = moves.includes(draft);
      const deletion = isMove ? [deletionOf(origin.name, origin.document)] : [];
      const writes = [...deletion, await origin.document.writeOf(bytes, target.path)];
      const before = isMove ? shownTextOf(origin.document.bytes) : null;
      changes.push({ target, movedFrom: isMove ? origin : undefined, before, after: shownTextOf(bytes), writes });
    } else if (!old || Buffer.compare(old.bytes, bytes)) changes.push(await changeTo(bytes, target, context));
  }
  return changes;
}
