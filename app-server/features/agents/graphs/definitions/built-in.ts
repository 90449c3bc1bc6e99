import type { Definition, TargetRef } from "../../../../../shared/features/graphs/definitions";

const agent = (name: string): TargetRef => ({ kind: "agent", name });
const reviewOf = (id: string, subject: string): { id: string; targetRef: TargetRef; prompt: string } => ({
  id,
  targetRef: agent("reviewer"),
  prompt: `Review the change that the task names, or else the uncommitted one. Look only at ${subject}; others review the rest.`,
});

export const BUILT_IN_DEFINITIONS: Definition[] = [
  {
    kind: "graph",
    name: "implement-and-review",
    description: "One agent makes the change, and another sends it back until it is sound",
    nodes: [
      {
        id: "implement",
        targetRef: agent("general-purpose"),
        prompt: "Make the change and run the tests. If a review is below, the change is begun: fix what it found.",
      },
      {
        id: "review",
        targetRef: agent("reviewer"),
        prompt:
          "Review the change that was just made for the task, and sum it up. End with a line that says only APPROVED if nothing has to change, and otherwise only CHANGES NEEDED.",
      },
    ],
    edges: [
      { from: "implement", to: "review" },
      { from: "review", to: "implement", when: { test: "lastLineIsNot", text: "APPROVED" }, maxRounds: 3 },
    ],
  },
  {
    kind: "graph",
    name: "parallel-code-review",
    description: "Three reviewers side by side, and one list of what holds up",
    nodes: [
      reviewOf("correctness", "wrong behaviour and lost data"),
      reviewOf("security", "security"),
      reviewOf("tests", "what the tests leave unproven"),
      {
        id: "merge",
        targetRef: agent("reviewer"),
        prompt:
          "Check each finding below against the code. Drop those that are wrong or repeated, and list the rest, worst first.",
      },
    ],
    edges: ["correctness", "security", "tests"].map((from) => ({ from, to: "merge" })),
  },
  {
    kind: "workflow",
    name: "research-then-plan",
    description: "Find out how the code works today, then design the change",
    nodes: [
      {
        id: "research",
        targetRef: agent("explorer"),
        prompt: "Find the code that the task touches, how it works today, and what already does something like it.",
      },
      { id: "plan", targetRef: agent("planner"), prompt: "Plan the task, building on the research below." },
    ],
  },
];
