import { sql, type Expression, type ExpressionBuilder, type SqlBool } from "kysely";
import type { SessionKind } from "../../../shared/protocol/session-kind";
import type { SessionStatus } from "../../../shared/protocol/session-status";
import { isActive, rankOf } from "../../../shared/state/status";
import type { Dialect } from "./dialect";
import { IS_NOT_CHAT } from "./index-tables";
import type { Tables } from "./migrations";
import { termsOf } from "./search-words";
import { DELETED } from "./session-index";

/** A session's position in a list's order. */
export interface Position {
  rank: number;
  activeAt: number;
  id: string;
}

export interface SessionFilter {
  project?: string;
  isRegistered?: boolean;
  rootId?: string;
  /** The id of a thread that the session follows. */
  follows?: string;
  kinds?: SessionKind[];
  statuses?: SessionStatus[];
  archived?: boolean;
  query?: string;
  activeBefore?: number;
  /** Matches the sessions of this folder that recorded it under another path than `cwd`. */
  renamedTo?: { folderId: string; cwd: string };
  afterRevision?: number;
  leased?: true;
  /** Matches the sessions whose turn waits for a key or a machine. */
  isWaiting?: true;
  after?: Position;
}

type Builder = ExpressionBuilder<Tables, "sessions">;

export function sessionConditions(
  dialect: Dialect,
  tenant: string,
  filter: SessionFilter,
): (is: Builder) => Expression<SqlBool> {
  const { project, isRegistered, rootId, kinds, statuses, archived, query = "", activeBefore } = filter;
  const { renamedTo, afterRevision, leased, isWaiting, after, follows } = filter;
  return (is) => {
    const registered = is.selectFrom("projects").select("path").where("projects.tenant", "=", tenant);
    const conditions = [
      is("tenant", "=", tenant),
      is("status", "!=", DELETED),
      project !== undefined && is("project", "=", project),
      // This keeps the planner on the index that has the list's order.
      isRegistered && is(dialect.unindexed("project"), "in", registered),
      rootId !== undefined && is("root_id", "=", rootId),
      follows !== undefined &&
        sql<SqlBool>`id in (select session_id from follows where follows.tenant = ${tenant} and thread_id = ${follows})`,
      kinds && is("kind", "in", kinds),
      kinds && !kinds.includes("chat") && IS_NOT_CHAT,
      statuses && is("status", "in", statuses),
      // The status has no index, and the rank follows from it.
      (isWaiting ?? statuses?.every(isActive)) && is("rank", "=", rankOf({ status: "running", pinned: false })),
      archived !== undefined && is("archived", "=", Number(archived)),
      activeBefore !== undefined && is("active_at", "<=", Math.floor(activeBefore)),
      // Written as two ranges, so that the index skips every session that has the folder's present path.
      renamedTo &&
        is.or(
          (["<", ">"] as const).map((side) =>
            is.and({ tenant, folder_id: renamedTo.folderId }).and("cwd", side, renamedTo.cwd),
          ),
        ),
      afterRevision !== undefined && is("revision", ">", afterRevision),
      leased && is("lease_holder", ">", ""),
      isWaiting && is("waiting_for", "is not", null),
      after &&
        sql<SqlBool>`(rank > ${after.rank} or (rank = ${after.rank} and (active_at, id) < (${after.activeAt}, ${after.id})))`,
      ...termsOf(query).map(
        (term) =>
          sql<SqlBool>`${dialect.unindexed("id")} in (select session_id from search join marks on marks.id = search.rowid where ${dialect.has(term)} and marks.tenant = ${tenant})`,
      ),
    ];
    return is.and(conditions.filter((condition) => typeof condition === "object"));
  };
}
