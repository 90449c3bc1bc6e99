// Has a model draft the message of a commit or a pull request.

import { messageOf } from "../../../shared/protocol/errors";
import type { Params, Result } from "../../../shared/protocol/methods";
import type { SessionState } from "../../../shared/protocol/session";
import type { Worktree } from "../../../shared/protocol/worktree";
import { askBriefly } from "../../core/agent/call-model";
import { tagged } from "../../core/agent/conversation";
import { clip } from "../../core/context/summarise";
import type { Services } from "../../core/services";
import type { Checkout } from "../../platform/environment/checkout";
import prompt from "./draft-prompt.md";

const MAX_DIFF_CHARACTERS = 24_000;
const RECENT_REQUESTS = 5;

export async function draftMessage(
  services: Services,
  { state, worktree, checkout }: { state: SessionState; worktree: Worktree; checkout: Checkout },
  purpose: Params<"branch/draft">["for"],
): Promise<Result<"branch/draft">> {
  const { sessionId } = state;
  const { start = "HEAD" } = worktree;
  const sides = purpose === "commit" ? ["HEAD", await checkout.snapshot()] : [start, "HEAD"];
  const said = await services.store.latestOfType(sessionId, "message.delivered", RECENT_REQUESTS);
  const material = [
    tagged("recent-commits", {}, await checkout.text(["log", "-10", "--format=%s", "--no-show-signature"])),
    tagged(
      "requests",
      {},
      said
        .reverse()
        .map(({ message }) => clip(message.text, 2000))
        .join("\n\n"),
    ),
    tagged(
      "diff",
      {},
      clip(await checkout.text(["diff-tree", "-r", "-M", "--stat", "--patch", ...sides]), MAX_DIFF_CHARACTERS),
    ),
    `Write the ${purpose === "commit" ? "commit message" : "pull request's title and description"}.`,
  ];
  return askBriefly(services, sessionId, prompt, material.join("\n\n")).then(
    (message) => ({ message }),
    (error: unknown) => ({ message: state.title, problem: messageOf(error) }),
  );
}
