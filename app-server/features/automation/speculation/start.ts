import { randomUUID } from "node:crypto";
import type { SpeculationSettings } from "../../../../shared/features/speculation/settings";
import type { SessionState } from "../../../../shared/protocol/session";
import { isSettled } from "../../../../shared/state/status";
import { startOf } from "../../../../shared/state/wording";
import { truncateMiddle } from "../../../../shared/util/truncate";
import type { Services } from "../../../core/services";
import { draftSession, type CreateWorktree } from "../../../core/sessions/create";
import { postMessage } from "../../../core/sessions/post";
import { quoted } from "../../../platform/environment/shell";
import type { StoredTrigger } from "../../../platform/store/triggers";
import { ensureRouter } from "../../agents/router";
import { goalSetter } from "../../sessions/goals";
import { withFolderMoved } from "../../workspace/worktrees";

const DAY_MS = 86_400_000;
const MAX_TURNS = 3;
const SHOWN_CHARACTERS = 8000;

export async function startSpeculation(
  services: Services,
  createWorktree: CreateWorktree,
  { maxTokens = 300_000, maxSeconds = 900, perDay = 10 }: SpeculationSettings,
  { project, folder, threadId, source, text, check = "", modeLimit }: StoredTrigger,
  earlier: SessionState[],
): Promise<{ sessionId: string } | { refusal: string }> {
  const { log, hosts, environment } = services;
  const isOpen = (state: SessionState): boolean => !state.archived && (!isSettled(state) || state.hasChanges);
  const open = earlier.find((one) => one.project === project && one.assignment?.threadId === threadId && isOpen(one));
  if (open) return { sessionId: open.sessionId };
  if (earlier.filter(({ createdAt }) => Date.now() - createdAt < DAY_MS).length >= perDay)
    return { refusal: `Speculation has reached its limit of ${perDay} tries in 24 hours.` };
  const problem = await environment.checkSandbox({ cwd: project });
  if (problem) return { refusal: `Speculation needs the sandbox, which cannot start: ${problem}` };

  await ensureRouter(services);
  const { created, notices } = await draftSession(
    services,
    createWorktree,
    {
      cwd: project,
      inActivePath: true,
      autoWorktree: true,
      bringUncommitted: true,
      model: "max",
      title: `Fix ${startOf(threadId.replace(/^task:/, ""))}`,
      permissionMode: "acceptEdits",
      metadata: { threadId },
    },
    "speculation",
  );
  // The editor's command has the path of the user's own checkout, where the check would prove nothing, so it is pointed
  // at the worktree.
  const moved = withFolderMoved(check, created.cwd, created.workDir);
  const goalConfig = {
    objective: "Make the check that has just failed pass, by fixing the cause.",
    check: folder ? `cd ${quoted(`./${folder}`)} || exit\n${moved}` : moved,
    budget: { turns: MAX_TURNS, tokens: maxTokens, seconds: maxSeconds },
  };
  const sessionId = randomUUID();
  const setGoal = await goalSetter();
  const from = { id: threadId, name: source };
  await log.transact(async (batch) => {
    const failure = postMessage(hosts, {
      source: "trigger",
      from,
      text: truncateMiddle(text, SHOWN_CHARACTERS),
      triggers: 1,
      modeLimit,
    });
    await batch.create(sessionId, created, [
      ...notices,
      { type: "session.assigned", assignment: { threadId } },
      failure,
    ]);
    await batch.append(sessionId, (state) => setGoal(services, state, goalConfig, "goal"));
  });
  return { sessionId };
}
