import { randomUUID } from "node:crypto";
import { isKind, messageOf, TillerError, type Conflict } from "../../../shared/protocol/errors";
import type { Proposal, proposalMethods, ProposalStatus, ProposedChange } from "../../../shared/protocol/proposal";
import type { Environment } from "../../platform/environment/environment";
import { versionOf } from "../../platform/environment/text";
import type { FiledProposal } from "../../platform/store/proposals";
import type { Store } from "../../platform/store/store";
import { readEditorState } from "../files/buffers";
import type { Handlers } from "../server";
import type { Services } from "../services";
import { projectAt } from "../sessions/renamed-folders";
import { whyOutsideFolder, writesOf } from "./file";

export function proposalHandlers(services: Services): Pick<Handlers, keyof typeof proposalMethods> {
  const { environment } = services;
  async function withStaleness(proposal: Proposal): Promise<Proposal> {
    const conflicts = proposal.status === "pending" ? await conflictsOf(environment, proposal.changes) : [];
    return { ...proposal, problems: [...(await problemsOf(services, proposal)), ...conflicts.map(describe)] };
  }
  return {
    async "proposal/list"({ cwd, statuses = ["pending"] }) {
      const found = await services.store.proposals.find({ statuses, project: await projectAt(services, cwd) });
      return { items: await Promise.all(found.map(({ proposal }) => withStaleness(proposal))) };
    },
    "proposal/get": async ({ proposalId }) => ({
      proposal: await withStaleness((await find(services.store, proposalId)).proposal),
    }),
    "proposal/apply": async ({ proposalId }) => ({ proposal: await resolveProposal(services, proposalId, "applied") }),
    "proposal/reject": async ({ proposalId }) => ({
      proposal: await resolveProposal(services, proposalId, "rejected"),
    }),
    "proposal/undo": async ({ proposalId }) => ({ proposal: await resolveProposal(services, proposalId, "pending") }),
  };
}

/** The files are written under the store's lock, so two clients cannot both decide. */
export async function resolveProposal(
  services: Services,
  proposalId: string,
  status: ProposalStatus,
): Promise<Proposal> {
  const { store, log, environment } = services;
  const { sessionId, proposal } = await find(store, proposalId);
  // A proposal moves only from pending to resolved or back, and only if nobody else has moved it meanwhile.
  const requireOpen = (now: ProposalStatus): void => {
    if (now !== proposal.status || (now === "pending") === (status === "pending"))
      throw new TillerError("alreadyResolved", `That proposal is ${now}. There is nothing to do.`);
  };
  requireOpen(proposal.status);
  let changes: ProposedChange[] = [];
  if (status === "applied") changes = proposal.changes;
  else if (proposal.status === "applied") changes = proposal.changes.map(reversed);
  const problems = status === "applied" ? await problemsOf(services, proposal) : [];
  if (problems.length) throw new TillerError("conflict", `Nothing was written. ${problems.join(" ")}`, []);
  const unsaved: Conflict[] = [];
  for (const { path } of changes)
    if ((await readEditorState(environment, path)).buffer)
      unsaved.push({ path, reason: "it has unsaved edits in your editor" });

  await log.append(sessionId, async (_, locked) => {
    requireOpen((await find(locked, proposalId)).proposal.status);
    const conflicts = [...unsaved, ...(await conflictsOf(environment, changes))];
    // The files may be written already, if a crash came between writing and logging.
    const isWritten = conflicts.length > 0 && !(await conflictsOf(environment, changes.map(reversed))).length;
    if (conflicts.length && !isWritten)
      throw new TillerError("conflict", `Nothing was written. ${conflicts.map(describe).join(" ")}`, conflicts);
    if (!isWritten) await environment.writeFiles({ callId: randomUUID(), writes: writesOf(changes) });
    return [{ type: "proposal.resolved", proposalId, status }];
  });
  return { ...proposal, status };
}

async function problemsOf({ features }: Services, proposal: Proposal): Promise<string[]> {
  const check = proposal.status === "pending" && features.proposalCheck(proposal.kind);
  return check ? check(proposal).catch((error: unknown) => [messageOf(error)]) : proposal.problems;
}

async function find(store: Store, id: string): Promise<FiledProposal> {
  const [found] = await store.proposals.find({ id });
  if (found) return found;
  throw new TillerError("notFound", `There is no proposal "${id}". List them with /memory proposals or proposal/list.`);
}

async function conflictsOf(environment: Environment, changes: ProposedChange[]): Promise<Conflict[]> {
  const conflicts = [];
  for (const { path, folder, baseVersion } of changes) {
    const version = await environment.readFile({ path }).then(
      (file) => file?.version ?? null,
      (error: unknown) => (isKind(error, "conflict", "tooLarge") ? undefined : Promise.reject(error as Error)),
    );
    const reason =
      (await whyOutsideFolder(environment, { path, folder })) ?? (version !== baseVersion && "it has changed since");
    if (reason) conflicts.push({ path, reason });
  }
  return conflicts;
}

function reversed(change: ProposedChange): ProposedChange {
  const { before, after } = change;
  return {
    ...change,
    before: after,
    after: before,
    baseVersion: after === null ? null : versionOf(Buffer.from(after)),
  };
}

function describe({ path, reason }: Conflict): string {
  return `${path}: ${reason}.`;
}
