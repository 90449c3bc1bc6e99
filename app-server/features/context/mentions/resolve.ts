import { join } from "node:path";
import { mentionsIn, type Mention, type Target } from "../../../../shared/features/mentions/parse";
import type { SessionState } from "../../../../shared/protocol/session";
import type { Attachment } from "../../../../shared/protocol/turn-methods";
import { foldersOf } from "../../../../shared/state/session";
import { locate } from "../../../core/approvals/access";
import type { Environment } from "../../../platform/environment/environment";

/** An attachment that is still to be read. */
export type Wanted = Attachment & Pick<Target, "lines">;

/** Finds what the text's mentions name, apart from those that the client has `attached` already. */
export async function resolveMentions(
  environment: Environment,
  state: SessionState,
  text: string,
  attached: Attachment[],
): Promise<{ found: Wanted[]; unmatched: string[] }> {
  async function find({ name, targets }: Mention): Promise<Wanted | undefined> {
    for (const { path, lines } of targets) {
      for (const folder of new Set([state.workDir, ...foldersOf(state)])) {
        const { kind, alias } = await locate(environment, folder, path);
        if (kind !== "file" && (kind !== "folder" || lines)) continue;
        return { path: state.roots.includes(folder) ? (alias ?? join(folder, path)) : path, lines, mention: name };
      }
    }
    return undefined;
  }

  const open = mentionsIn(text).filter(({ name }) => !attached.some(({ mention }) => mention === name));
  // The message still goes if a place cannot be looked at, as on a machine that does not share it.
  const found = await Promise.all(open.map((mention) => find(mention).catch(() => undefined)));
  return {
    found: found.filter((one) => one !== undefined),
    unmatched: open.filter((_, index) => !found[index]).map(({ name }) => name),
  };
}
