// The second filter: one request to the `min` model decides whether a burst fits its source's policy.

import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { isKind, TillerError } from "../../../../shared/protocol/errors";
import { parseJsonAnswer } from "../../../../shared/state/json-answer";
import { tagged } from "../../../../shared/state/tagged";
import { oneLine, truncateMiddle } from "../../../../shared/util/truncate";
import { askCheapModel } from "../../../core/agent/call-model";
import type { Services } from "../../../core/services";
import type { StoredTrigger } from "../../../platform/store/triggers";
import { ensureRouter } from "../../agents/router";
import prompt from "./judge-prompt.md";

const BURST_CHARACTERS = 24_000;
const TRIGGER_CHARACTERS = 4000;
const BACKOFFS_MS = [500, 2000, 10_000];

const Verdict = z.object({ act: z.boolean(), reason: z.string().default("") });

/** The cost is logged in the Router's session, and counts against the budget of triggers and initiative. */
export async function judge(
  services: Services,
  policy: string,
  burst: StoredTrigger[],
  signal: AbortSignal,
): Promise<z.infer<typeof Verdict>> {
  const { sessionId } = await ensureRouter(services);
  const maxCharacters = Math.min(TRIGGER_CHARACTERS, BURST_CHARACTERS / burst.length);
  const shown = burst.map(({ source, threadId: thread, type, sender, text }) =>
    tagged("trigger", { source, thread, type, sender }, truncateMiddle(text, maxCharacters)),
  );
  const question = [tagged("policy", {}, policy), ...shown].join("\n\n");

  for (let attempt = 0; ; attempt++) {
    try {
      const answer = await askCheapModel(services, sessionId, prompt, question, { signal, isAutomated: true });
      const verdict = parseJsonAnswer(answer, Verdict);
      if (verdict) return { ...verdict, reason: oneLine(verdict.reason, 300) };
      throw new TillerError("providerRefused", `The model gave no verdict. It wrote: ${oneLine(answer, 200)}`);
    } catch (error) {
      if (!isKind(error, "providerBusy", "unreachable") || attempt === BACKOFFS_MS.length) throw error;
      await sleep(BACKOFFS_MS[attempt], undefined, { signal });
    }
  }
}
