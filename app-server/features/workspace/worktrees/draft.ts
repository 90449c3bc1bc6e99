// Has a model draft the message of a commit or a pull request, and holds a commit to what was previewed.

import { join } from "node:path";
import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import { tagged } from "../../../../shared/state/tagged";
import { truncateMiddle } from "../../../../shared/util/truncate";
import { askCheapModel } from "../../../core/agent/call-model";
import { layersOf, policyContextOf } from "../../../core/approvals/context";
import { readableFilter } from "../../../core/approvals/policy";
import type { Services } from "../../../core/services";
import { learnSecrets } from "../../../core/sessions/learn-secrets";
import type { Checkout } from "../../../platform/environment/checkout";
import prompt from "./draft-prompt.md";

const MAX_DIFF_CHARACTERS = 24_000;
/** More would not fit in the diff that is sent, and all must fit on a command line. */
const MAX_DIFF_FILES = 200;
const RECENT_REQUESTS = 5;

export function requireAsPreviewed(tree: string, previewed = tree): void {
  if (tree !== previewed)
    throw new TillerError(
      "conflict",
      "Nothing was committed: the changes are no longer those you saw. Look at them again.",
      [],
    );
}

/** `sides` are the two trees or commits between which the change lies. */
export async function draftMessage(
  services: Services,
  state: SessionState,
  checkout: Checkout,
  sides: string[],
  purpose: Params<"branch/draft">["for"],
): Promise<Result<"branch/draft">> {
  const { sessionId } = state;
  const requests = await services.store.latestOfType(sessionId, "message.delivered", RECENT_REQUESTS);
  const masker = await learnSecrets(services, { ...state, revealed: undefined }, "changedTree");
  const material = [
    tagged(
      "recent-commits",
      {},
      await checkout.text(["log", "-10", "--format=%s", "--no-show-signature", "--ignore-missing", "HEAD", "--"]),
    ),
    tagged(
      "requests",
      {},
      requests
        .reverse()
        .map(({ message }) => truncateMiddle(message.text, 2000))
        .join("\n\n"),
    ),
    tagged(
      "diff",
      {},
      truncateMiddle(masker.mask(await readableDiff(services, state, checkout, sides)), MAX_DIFF_CHARACTERS),
    ),
    `Write the ${purpose === "commit" ? "commit message" : "pull request's title and description"}.`,
  ];
  return askCheapModel(services, sessionId, prompt, material.join("\n\n")).then(
    (message) => ({ message }),
    (error: unknown) => ({ message: state.title, problem: messageOf(error) }),
  );
}

/** Leaves out the files that the model could not read without asking. */
async function readableDiff(
  services: Services,
  state: SessionState,
  checkout: Checkout,
  sides: string[],
): Promise<string> {
  const isReadable = readableFilter("Read", await policyContextOf(services, state, await layersOf(services, state)));
  const fields = await checkout.list(["diff-tree", "-r", "-M", "-z", "--name-status", ...sides]);
  const changes: string[][] = [];
  // A status is followed by its path, or for a rename by two, of which the old one may be the secret.
  for (let at = 0; at < fields.length;) {
    const count = fields[at]?.startsWith("R") ? 2 : 1;
    changes.push(fields.slice(at + 1, at + 1 + count));
    at += 1 + count;
  }
  const shown = changes
    .filter((paths) => paths.every((path) => isReadable(join(checkout.folder, path))))
    .slice(0, MAX_DIFF_FILES);
  const pathspecs = shown.flat().map((path) => `:(top,literal)${path}`);
  const diff = shown.length
    ? await checkout.text(["diff-tree", "-r", "-M", "--stat", "--patch", ...sides, "--", ...pathspecs])
    : "";
  return shown.length < changes.length
    ? `(Changed files that are not shown: ${changes.length - shown.length}.)\n${diff}`
    : diff;
}
