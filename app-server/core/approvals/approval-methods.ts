import { isDeepStrictEqual } from "node:util";
import type { Approval, approvalMethods } from "../../../shared/protocol/approval";
import { TillerError } from "../../../shared/protocol/errors";
import type { SessionState } from "../../../shared/protocol/session";
import { requireFolder } from "../../platform/environment/paths";
import type { Handlers } from "../server";
import type { Services } from "../services";

export function approvalHandlers({
  store,
  log,
  settings,
  environment,
}: Services): Pick<Handlers, keyof typeof approvalMethods> {
  return {
    async "folder/trust"({ cwd, trusted }) {
      const folder = await requireFolder(environment, cwd);
      await store.write(({ trust }) => trust.set(folder, trusted));
      return {};
    },

    async "approval/resolve"({ approvalId, decision, always, ...remarks }) {
      const sessionId = await store.sessionOfApproval(approvalId);
      if (!sessionId) {
        throw new TillerError("notFound", `There is no approval "${approvalId}". Take the id from approval.requested.`);
      }
      // The rules are saved first, so that they hold for the very next call.
      if (always && decision === "allow") {
        const { alwaysRules } = pendingApproval(await log.state(sessionId), approvalId);
        await settings.edit(({ permissions = [] }) =>
          alwaysRules
            .filter((rule) => !permissions.some((saved) => isDeepStrictEqual(saved, rule)))
            .map((value) => ({ path: ["permissions", -1], value })),
        );
      }
      await log.append(sessionId, (state) => {
        pendingApproval(state, approvalId);
        return [{ type: "approval.resolved", approvalId, decision, ...remarks }];
      });
      return {};
    },
  };
}

function pendingApproval({ approvals, turn }: SessionState, id: string): Approval {
  const approval = approvals.find(({ approvalId }) => approvalId === id);
  if (approval && !turn?.cancelRequested) return approval;
  throw new TillerError("alreadyResolved", "That approval has been answered or withdrawn. There is nothing to do.");
}
