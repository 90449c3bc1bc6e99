import { isDeepStrictEqual } from "node:util";
import type { Approval, approvalMethods, RuleScope } from "../../../shared/protocol/approval";
import { TillerError } from "../../../shared/protocol/errors";
import type { Rule } from "../../../shared/protocol/permissions";
import type { SessionState } from "../../../shared/protocol/session";
import { narrowestMode } from "../../../shared/state/rights";
import { rootOf } from "../../../shared/state/session";
import { requireFolder } from "../../platform/environment/paths";
import type { Handlers } from "../server";
import type { Services } from "../services";
import { requireSession, type Batch } from "../sessions/batch";

export function approvalHandlers(services: Services): Pick<Handlers, keyof typeof approvalMethods> {
  const { store, log, environment } = services;
  return {
    async "folder/trust"({ cwd, trusted }) {
      const folder = await requireFolder(environment, cwd);
      await store.write(({ trust }) => trust.set(folder, trusted));
      return {};
    },

    async "approval/resolve"({
      approvalId,
      decision,
      always,
      scope = always ? "project" : undefined,
      rules,
      ...remarks
    }) {
      if (rules && !scope) throw new TillerError("invalidParams", "`rules` needs a `scope` to be saved in.");
      const sessionId = await store.sessionOfApproval(approvalId);
      if (!sessionId) {
        throw new TillerError("notFound", `There is no approval "${approvalId}". Take the id from approval.requested.`);
      }
      const asking = await log.state(sessionId);
      const approval = pendingApproval(asking, approvalId);
      if (remarks.editedPlan && !approval.plan)
        throw new TillerError("invalidParams", "`editedPlan` is only for an approval that has a `plan`.");
      const isAllowed = decision === "allow";
      const granted = isAllowed && scope ? rulesToSave(approval, rules, scope) : [];
      // The rules are saved first, so that they hold for the very next call.
      if (scope !== "chat" && granted.length) await saveInSettings(services, granted);
      const allowsEdits = isAllowed && approval.offersEditMode && remarks.permissionMode !== "default";
      const mode = allowsEdits ? remarks.permissionMode : undefined;

      await log.transact(async (batch) => {
        await batch.append(rootOf(asking), ({ permissions, permissionMode }) => {
          const changes = {
            ...(scope === "chat" &&
              granted.length > 0 && { permissions: [...permissions, ...newIn(granted, permissions)] }),
            ...(mode && narrowestMode(mode, permissionMode) !== mode && { permissionMode: mode }),
          };
          return Object.keys(changes).length ? [{ type: "session.updated", changes }] : [];
        });
        await batch.append(sessionId, (state) => {
          pendingApproval(state, approvalId);
          return [{ type: "approval.resolved", approvalId, decision, ...remarks }];
        });
        const isSettled = (other: Approval): boolean =>
          Boolean(mode && other.offersEditMode) || offersOnly(granted, other);
        await allowWaiting(batch, rootOf(asking), isSettled);
      });
      return {};
    },
  };
}

/** An edited rule keeps its tool and its behaviour, so that a card cannot save more than it shows. */
function rulesToSave({ alwaysRules }: Approval, edited: Rule[] | undefined, scope: RuleScope): Rule[] {
  return (edited ?? alwaysRules).map(({ toolName, pattern, behavior }) => {
    const offered = alwaysRules.find((rule) => rule.toolName === toolName);
    if (!offered || behavior !== "allow" || (offered.pattern && !pattern?.trim()))
      throw new TillerError("invalidParams", "Each rule must allow a tool of `alwaysRules`, and keep a pattern.");
    const project = scope === "project" ? offered.project : undefined;
    return { toolName, ...(pattern && { pattern: pattern.trim() }), behavior, ...(project && { project }) };
  });
}

async function saveInSettings({ settings }: Services, rules: Rule[]): Promise<void> {
  await settings.edit(({ permissions = [] }) =>
    newIn(rules, permissions).map((value) => ({ path: ["permissions", -1], value })),
  );
}

function newIn(rules: Rule[], known: Rule[]): Rule[] {
  return rules.filter((rule) => !known.some((other) => isDeepStrictEqual(other, rule)));
}

/** Whether the rules that were just saved are all that `other` would offer. */
function offersOnly(saved: Rule[], other: Approval): boolean {
  const isSaved = ({ toolName, pattern }: Rule): boolean =>
    saved.some((rule) => rule.toolName === toolName && rule.pattern === pattern);
  return other.alwaysRules.length > 0 && other.alwaysRules.every(isSaved);
}

/** Answers those of a chat's cards, its agents' included, that the user's choice has made needless. */
async function allowWaiting(batch: Batch, rootId: string, isSettled: (approval: Approval) => boolean): Promise<void> {
  const { state } = await requireSession(batch.store, rootId);
  for (const { approvalId, asker } of state.approvals.filter(isSettled)) {
    await batch.append(asker?.sessionId ?? rootId, ({ approvals }) =>
      approvals.some((open) => open.approvalId === approvalId)
        ? [{ type: "approval.resolved", approvalId, decision: "allow" }]
        : [],
    );
  }
}

function pendingApproval({ approvals, turn }: SessionState, id: string): Approval {
  const approval = approvals.find(({ approvalId }) => approvalId === id);
  if (approval && !turn?.cancelRequested) return approval;
  throw new TillerError("alreadyResolved", "That approval has been answered or withdrawn. There is nothing to do.");
}
