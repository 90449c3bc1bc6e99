// Puts back the versions that the user had staged in git, and that a command has taken out of the index.

import { basename, dirname } from "node:path";
import { messageOf } from "../../../../shared/protocol/errors";
import type { SessionEvent } from "../../../../shared/protocol/events";
import type { StagedChange, Uncovered } from "../../../../shared/protocol/file-changes";
import type { SessionState } from "../../../../shared/protocol/session";
import { EXPIRED, loadImage } from "../../../core/files/records";
import type { Services } from "../../../core/services";
import { Checkout } from "../../../platform/environment/checkout";
import type { FileContent } from "../../../platform/environment/environment";
import { displayPath, projectRoot, within } from "../../../platform/environment/paths";

export interface StagedRestore {
  /** The path as it is shown to the user. */
  name: string;
  checkout: Checkout;
  /** The path from the checkout's root. */
  inner: string;
  content: FileContent;
}

/** If the user has staged another version of a file since, that version stays. */
export async function planStaged(
  { store, environment }: Services,
  state: SessionState,
  events: SessionEvent[],
): Promise<{ staged: StagedRestore[]; uncovered: Uncovered[] }> {
  const stagedNow = new Map<string, Promise<Map<string, string>>>();
  const staged: StagedRestore[] = [];
  const uncovered: Uncovered[] = [];
  for (const { path, before, after } of netChanges(events)) {
    const checkout = new Checkout(environment, await projectRoot(environment, dirname(path)));
    const inner = within(checkout.folder, path) ?? basename(path);
    if (!stagedNow.has(checkout.folder)) stagedNow.set(checkout.folder, listStaged(checkout));
    const now = (await stagedNow.get(checkout.folder))?.get(inner) ?? null;
    const content = await loadImage(store, state.sessionId, before);
    if (!content) uncovered.push({ subject: path, reason: `its staged version is gone, as ${EXPIRED}` });
    else if (now === null || now === after)
      staged.push({ name: displayPath(state.workDir, path), checkout, inner, content });
    else if (now !== (await hashOf(checkout, content)))
      uncovered.push({ subject: path, reason: "its staged version is not put back, as you have staged another since" });
  }
  return { staged, uncovered };
}

/** Returns the files that git could not stage, as when another program has locked the index. */
export async function restoreStaged(staged: StagedRestore[]): Promise<Uncovered[]> {
  const refused: Uncovered[] = [];
  for (const { name, checkout, inner, content } of staged) {
    try {
      const mode = { file: "100644", executable: "100755", link: "120000" }[content.mode];
      const input = Buffer.from(`${mode} ${await hashOf(checkout, content, "-w")}\t${inner}\0`);
      await checkout.text(["update-index", "-z", "--index-info"], { input });
    } catch (error) {
      refused.push({ subject: name, reason: `its staged version could not be put back. ${messageOf(error)}` });
    }
  }
  return refused;
}

/** For each file that had a staged version at the start: that version, and what the last command left staged. */
function netChanges(events: SessionEvent[]): StagedChange[] {
  const net = new Map<string, StagedChange>();
  for (const event of events)
    for (const change of (event.type === "files.changed" && event.staged) || [])
      net.set(change.path, { ...(net.get(change.path) ?? change), after: change.after });
  return [...net.values()].filter(({ before }) => before);
}

async function listStaged(checkout: Checkout): Promise<Map<string, string>> {
  const raw = await checkout.text(["diff-index", "--cached", "-z", "HEAD", "--"]).catch(() => "");
  return new Map(
    [...raw.matchAll(/:\d+ \d+ \w+ (\w+) [AMTU]\0([^\0]*)\0/g)].map(([, id = "", path = ""]) => [path, id]),
  );
}

function hashOf(checkout: Checkout, { bytes }: FileContent, ...flags: string[]): Promise<string> {
  return checkout.value(["hash-object", ...flags, "--no-filters", "--stdin"], { input: bytes });
}
