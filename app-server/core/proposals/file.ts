// A model never changes lasting configuration. It files a proposal, which a person applies or rejects.

import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import { TillerError } from "../../../shared/protocol/errors";
import type { Draft } from "../../../shared/protocol/events";
import type { Proposal, ProposedChange } from "../../../shared/protocol/proposal";
import type { SessionState } from "../../../shared/protocol/session";
import { rootOf } from "../../../shared/state/session";
import type { Environment, FileWrite } from "../../platform/environment/environment";
import { within } from "../../platform/environment/paths";
import { MASK } from "../../platform/secrets/masker";
import type { Services } from "../services";

const MAX_TARGET_BYTES = 1024 * 1024;

export type ProposalDraft = Pick<Proposal, "kind" | "title" | "explanation" | "problems" | "changes"> &
  Partial<Pick<Proposal, "project" | "definition" | "deletes" | "differences">> & {
    learnedIn?: string;
  };

/** The change from the file's current content to `after`. The file must be in `folder`. */
export async function changeOf(
  environment: Environment,
  folder: string,
  path: string,
  after: string | null,
): Promise<ProposedChange> {
  const problem = await whyOutsideFolder(environment, { folder, path });
  if (problem) throw new TillerError("invalidParams", `${path}: ${problem}. Nothing was proposed.`);
  const file = await environment.readFile({ path, maxBytes: MAX_TARGET_BYTES });
  if (file && !isUtf8(file.bytes))
    throw new TillerError("invalidParams", `${path} is not UTF-8. Nothing was proposed.`);
  const before = file && Buffer.from(file.bytes).toString();
  const mask = after?.match(MASK)?.find((found) => !before?.includes(found));
  if (mask) {
    const next = "Say where the secret is kept instead, such as the name of its variable.";
    throw new TillerError("invalidParams", `Nothing was proposed: ${mask} hides a secret. ${next}`);
  }
  return {
    path,
    folder,
    baseVersion: file?.version ?? null,
    before,
    after,
  };
}

export function writesOf(changes: ProposedChange[]): FileWrite[] {
  return changes.map(({ path, baseVersion: ifVersion, after }) => {
    return { path, ifVersion, content: after === null ? null : { bytes: Buffer.from(after), mode: "file" } };
  });
}

export async function whyOutsideFolder(
  environment: Environment,
  { folder, path }: Pick<ProposedChange, "folder" | "path">,
): Promise<string | undefined> {
  const real = (await environment.resolve({ from: folder, path })).path;
  return real === path && within(folder, path) ? undefined : `it leads out of ${folder}, or through a link`;
}

/**
 * Logs the proposal in the user's own session, which shows its card. If an identical one is pending, that one is
 * returned instead.
 */
export async function fileProposal(
  { store, log }: Services,
  state: SessionState,
  { learnedIn, ...draft }: ProposalDraft,
): Promise<Proposal> {
  const sessionId = learnedIn ?? state.sessionId;
  const [lastMessage] = await store.latestOfType(sessionId, "message.delivered", 1);
  let proposal: Proposal = {
    proposalId: randomBytes(5).toString("hex"),
    project: state.project,
    ...draft,
    status: "pending",
    filedAt: Date.now(),
    source: { sessionId, messageId: lastMessage?.message.messageId ?? null, filedBy: state.sessionId },
  };
  await log.append(rootOf(state), async (_, locked): Promise<Draft[]> => {
    const pending = await locked.proposals.find({ statuses: ["pending"], project: proposal.project });
    const duplicate = pending.find(
      (other) => JSON.stringify(other.proposal.changes) === JSON.stringify(proposal.changes),
    );
    proposal = duplicate?.proposal ?? proposal;
    return duplicate ? [] : [{ type: "proposal.filed", proposal }];
  });
  return proposal;
}
