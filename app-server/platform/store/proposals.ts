import type { SessionEvent } from "../../../shared/protocol/events";
import type { Proposal, ProposalStatus } from "../../../shared/protocol/proposal";
import { TenantTable } from "./side-tables";

export interface FiledProposal {
  /** Whose log has it. */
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
    let query = db.selectFrom("proposals").selectAll().where("tenant", "=", tenant);
    if (id !== undefined) query = query.where("id", "=", id);
    if (statuses) query = query.where("status", "in", statuses);
    if (project !== undefined)
      query = query.where(
        "session_id",
        "in",
        db.selectFrom("sessions").select("id").where("tenant", "=", tenant).where("project", "=", project),
      );
    const all = (await query.execute()).map(({ session_id: sessionId, status, body }) => {
      return { sessionId, proposal: { ...(JSON.parse(body) as Proposal), status: status as ProposalStatus } };
    });
    return all.sort((a, b) => b.proposal.filedAt - a.proposal.filedAt);
  }
}
