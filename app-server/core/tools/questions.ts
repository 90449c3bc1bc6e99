// The tools that only ask the user something. They wait on an approval, as any risky call does.

import * as z from "zod";
import { Question } from "../../../shared/protocol/question";
import askDescription from "./ask-user-question.md";
import planDescription from "./exit-plan-mode.md";
import { defineTool, ToolError } from "./tool";

export const askUserQuestion = defineTool({
  name: "AskUserQuestion",
  description: askDescription,
  input: z.object({ questions: z.array(Question).min(1).max(4) }),
  prepare: ({ questions }) => ({
    access: { kind: "answer", subject: questions.map(({ question }) => question).join(" ") },
    preview: async () => ({ questions }),
    async run({ answers = [], note } = {}) {
      const pairs = questions.map(
        ({ question }, index) => `${question}\nThe user: ${answers[index] || note || "(no answer)"}`,
      );
      return { output: pairs.join("\n\n") };
    },
  }),
});

export const exitPlanMode = defineTool({
  name: "ExitPlanMode",
  description: planDescription,
  input: z.object({ plan: z.string().min(1) }),
  prepare({ plan }, { state }) {
    if (state.permissionMode !== "plan")
      throw new ToolError("This is not plan mode, so no plan needs accepting. Go on.");
    return {
      access: { kind: "answer", subject: "Go ahead with this plan?" },
      preview: async () => ({ plan }),
      run: async ({ permissionMode = "default", editedPlan } = {}) => ({
        output: editedPlan
          ? `The user edited the plan and accepted it, and plan mode is over. Carry out their version, which replaces yours:\n\n${editedPlan}`
          : "The user accepted the plan, and plan mode is over. Carry it out.",
        alsoLog: [{ type: "session.updated", changes: { permissionMode } }],
      }),
    };
  },
});
