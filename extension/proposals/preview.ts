// A proposal's two sides as read-only documents. Showing them writes nothing.

import { basename } from "node:path";
import * as vscode from "vscode";
import type { Proposal } from "../../shared/protocol/proposal";
import type { Server } from "../server/server";
import { t } from "../l10n";

const SCHEME = "tiller-proposal";

interface Address {
  proposalId: string;
  index: number;
  side: "before" | "after";
}

export function serveProposalDocuments(server: Server): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    async provideTextDocumentContent({ query }) {
      const { proposalId, index, side } = JSON.parse(query) as Address;
      return (await server.request("proposal/get", { proposalId })).proposal.changes[index]?.[side] ?? "";
    },
  });
}

export async function previewProposal(proposal: Proposal): Promise<void> {
  const { proposalId, title, changes, definition } = proposal;
  if (definition) return vscode.commands.executeCommand("tiller.previewDefinition", proposal);
  const pairs = changes.map(({ path }, index) =>
    (["before", "after"] as const).map((side) =>
      vscode.Uri.file(path).with({
        scheme: SCHEME,
        query: JSON.stringify({ proposalId, index, side } satisfies Address),
      }),
    ),
  );
  const [before, after] = pairs[0] ?? [];
  if (pairs.length > 1)
    await vscode.commands.executeCommand(
      "vscode.changes",
      title,
      pairs.map(([old, fresh]) => [fresh, old, fresh]),
    );
  else
    await vscode.commands.executeCommand(
      "vscode.diff",
      before,
      after,
      t("{0} (proposed)", basename(after?.path ?? "")),
    );
}
