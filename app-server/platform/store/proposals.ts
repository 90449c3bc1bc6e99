import type { SessionEvent } from "../../../shared/protocol/events";
import type { Proposal, ProposalStatus } from "../../../shared/protocol/proposal";
import { TenantTable } from "./side-tables";

export interface FiledProposal {
  /** The session whose log has the proposal. */
  sessionId: string;
  proposal: Proposal;
}

/** The proposals of all sessions, as their logs have them. */
export class Proposals extends TenantTable {
  async add(session_id: string, event: SessionEvent<"proposal.filed" | "proposal.resolved">): Promise<void> {
    const { db, tenant } = this;
    if (event.type === "proposal.filed") {
      const { proposalId: id, status } = event.proposal;
      await db
        .insertInto("proposals")
        .values({ tenant, id, session_id, status, body: JSON.stringify(event.proposal) })
        .execute();
    } else {
      await db
        .updateTable("proposals")
        .set({ status: event.status })
        .where("tenant", "=", tenant)
        .where("id", "=", event.proposalId)
        .execute();
    }
  }

  /** Latest first. */
  async find({
    id,
    statuses,
    project,
  }: {
    id?: string;
    statuses?: ProposalStatus[];
    project?: string;
  }): Promise<FiledProposal[]> {
    const { db, tenant } = this;
    let query = db
      .selectFrom("proposals")
      .innerJoin("sessions", (join) => join.onRef("sessions.id", "=", "session_id").on("sessions.tenant", "=", tenant))
      .select(["session_id", "proposals.status", "body", "project"])
      .where("proposals.tenant", "=", tenant);
    if (id !== undefined) query = query.where("proposals.id", "=", id);
    if (statuses) query = query.where("proposals.status", "in", statuses);
    // The Global Assistant's session belongs to no project, and its proposals name theirs.
    if (project !== undefined) query = query.where((is) => is("project", "=", project).or("kind", "=", "assistant"));
    const all = (await query.execute()).flatMap((row) => {
      const proposal = { ...(JSON.parse(row.body) as Proposal), status: row.status as ProposalStatus };
      const isWanted = project === undefined || [row.project, proposal.project].includes(project);
      return isWanted ? { sessionId: row.session_id, proposal } : [];
    });
    return all.sort((a, b) => b.proposal.filedAt - a.proposal.filedAt);
  }
}
