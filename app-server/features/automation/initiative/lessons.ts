// The prompt of a reflection, and the proposal that is made from its lesson.

import { join } from "node:path";
import * as z from "zod";
import type { Lesson } from "../../../../shared/features/initiative/coordinators/learning";
import { LearningOutcome, type Experience } from "../../../../shared/features/initiative/protocol";
import type { Proposal } from "../../../../shared/protocol/proposal";
import { parseJsonAnswer } from "../../../../shared/state/json-answer";
import { tagged } from "../../../../shared/state/tagged";
import { startOf } from "../../../../shared/state/wording";
import { oneLine } from "../../../../shared/util/truncate";
import { changeOf, fileProposal } from "../../../core/proposals/file";
import type { Services } from "../../../core/services";
import { holdsSecret } from "../../../platform/secrets/formats";
import type { Evaluator } from "../eval";
import { ensureInitiativeSession } from "./budget";

const SHOWN = { files: 40, proposals: 15 };

const optionalText = z.string().trim().nullish();
const Reply = z.object({
  outcome: z.string().trim().toLowerCase().pipe(LearningOutcome),
  reason: optionalText,
  name: optionalText,
  description: optionalText,
  content: z.string().trim().max(8000).nullish(),
  kind: z.enum(["memory", "rule", "skill"]).catch("rule"),
  globs: z.array(z.string().trim().min(1).max(200)).max(20).nullish(),
});

export async function reflectionPromptOf(
  { store }: Services,
  evaluator: Evaluator,
  project: string,
  experiences: Experience[],
): Promise<string> {
  const files = Object.entries((await evaluator.freeze(project)).files).slice(0, SHOWN.files);
  const earlier = (await store.proposals.find({ project })).slice(0, SHOWN.proposals);
  const hasCases = (await evaluator.cases(project).catch(() => [])).length >= 3;
  return [
    tagged("set-up", {}, files.map(([path, text]) => `${path}: ${oneLine(text, 300)}`).join("\n") || "Nothing yet."),
    tagged(
      "proposals",
      {},
      earlier.map(({ proposal }) => `${proposal.status}: ${proposal.title}`).join("\n") || "None.",
    ),
    `There are ${hasCases ? "enough" : "too few"} test cases for an experiment.`,
    ...experiences.map(({ summary }) => tagged("experience", {}, summary)),
  ].join("\n\n");
}

/** A lesson that proposes something also has the `title`, `path` and `text` of its file. */
export function parseLesson(answer: string): Lesson {
  const reply = parseJsonAnswer(answer, Reply);
  const unusable = new Error(`The model gave no usable outcome. It wrote: ${startOf(answer) || "nothing"}`);
  if (!reply) throw unusable;
  const { outcome, content, globs, description } = reply;
  const reason = reply.reason ?? "";
  if (outcome === "no_change" || outcome === "need_evidence") return { outcome, reason };
  if (!content) throw unusable;
  if (holdsSecret(answer)) throw new Error("The lesson seemed to hold a secret, so it was dropped.");

  const kind = outcome === "experiment" ? reply.kind : outcome.replace("propose_", "");
  // The name has only letters and digits, so that a lesson cannot point to another file.
  const name = ((reply.name || content).toLowerCase().match(/[\p{L}\p{N}]{1,20}/gu) ?? ["lesson"])
    .slice(0, 5)
    .join("-");
  const fields = {
    skill: { name, description: description || startOf(content) },
    rule: globs?.length ? { globs } : {},
  }[kind];
  const frontmatter = Object.entries(fields ?? {})
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join("");
  const text = frontmatter || content.startsWith("---") ? `---\n${frontmatter}---\n\n${content}\n` : `${content}\n`;
  const path = { skill: `skills/${name}/SKILL.md`, rule: `rules/${name}.md` }[kind] ?? `memory/${name}.md`;
  return { outcome, reason, title: `New ${kind}: ${startOf(content)}`, path: `.tiller/${path}`, text };
}

export async function propose(
  services: Services,
  project: string,
  lesson: Lesson,
  experiences: Experience[],
): Promise<Proposal> {
  const { title, path, text, reason = "" } = lesson as Lesson & Record<"title" | "path" | "text", string>;
  const [learnedIn] = experiences.at(-1)?.id.split(":") ?? [];
  const change = await changeOf(services.environment, project, join(project, path), text);
  return fileProposal(services, await ensureInitiativeSession(services, project), {
    kind: "lesson",
    explanation: reason,
    problems: [],
    learnedIn,
    changes: [change],
    // The model may choose the name of a file that the user already has, and the title must then say so.
    title: change.before === null ? title : title.replace(/^[^:]*/, () => `Replace ${path}`),
  });
}
