// Rule files are instructions that join the context when a file that they match is first touched.

import type { ruleMethods } from "../../../../shared/features/rules/protocol";
import type { Result } from "../../../../shared/protocol/methods";
import type { SessionState } from "../../../../shared/protocol/session";
import { asMarkdownText } from "../../../../shared/state/wording";
import type { Conversation } from "../../../core/agent/conversation";
import { showNotice, type AgentHooks, type ContextSource } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import { displayPath } from "../../../platform/environment/paths";
import { matchRules, type RuleMatch } from "./match";

export function rules(services: Services): Feature<keyof typeof ruleMethods> {
  return {
    name: "rules",
    methods: {
      routes: ["rule/*"],
      table: async () => (await import("../../../../shared/features/rules/protocol")).ruleMethods,
      handlers: () => ({
        async "rule/why"({ sessionId }) {
          const state = await services.log.state(sessionId);
          return explain(services, state, await services.conversations.read(state));
        },
      }),
    },
    hooks,
  };
}

const hooks: AgentHooks = {
  toolset: () => ({ context: ruleNotes() }),
  commands: () => [
    {
      name: "rules",
      description: "Show which rule files apply in this chat, and why",
      argumentHint: "why",
      async run({ services, state, conversation }) {
        const { items, problems } = await explain(services, state, conversation);
        const lines = items.map(({ path, scope, priority, applies, why }) => {
          const about = asMarkdownText(`${displayPath(state.cwd, path)} (${scope}, priority ${priority}). ${why}`);
          return `- **${applies ? "Applies" : "Does not apply"}**: ${about}`;
        });
        return [lines.join("\n") || "There are no rule files.", ...problems.map(asMarkdownText)].join("\n\n");
      },
    },
  ],
};

/** Matches the rules again only when another file has been touched or another message has arrived. */
function ruleNotes(): ContextSource {
  let checkedSize: number | undefined;
  return async (step) => {
    const { services, state, conversation } = step;
    const size = conversation.files.size + conversation.requests.length;
    if (size === checkedSize) return [];
    checkedSize = size;
    const { matches, problems } = await matchRules(services, state, conversation);
    for (const problem of problems) await showNotice(step, problem);
    const notes = matches
      .filter(({ applies }) => applies)
      .map((rule) => ({ key: keyOf(rule, state), text: textOf(rule) }));
    const offered = matches
      .filter(({ isOffered }) => isOffered)
      .map(({ path, description }) => `- ${path}: ${description}`);
    return offered.length
      ? [{ key: "rules to read when they fit the task", text: offered.join("\n") }, ...notes]
      : notes;
  };
}

async function explain(
  services: Services,
  state: SessionState,
  conversation: Conversation,
): Promise<Result<"rule/why">> {
  const { matches, problems } = await matchRules(services, state, conversation);
  const items = matches.toReversed().map((rule) => {
    const { path, project, priority, applies, why } = rule;
    const isLeftOver = !applies && conversation.context.has(keyOf(rule, state));
    return {
      path,
      priority,
      scope: project ? "project" : "user",
      applies: applies || isLeftOver,
      why: isLeftOver ? "It was added earlier in this chat." : why,
    } as const;
  });
  return { items, problems };
}

function keyOf({ path }: RuleMatch, { cwd }: SessionState): string {
  return `rule ${displayPath(cwd, path)}`;
}

function textOf({ globs, always, priority, body }: RuleMatch): string {
  const scope = [
    !always && globs.length > 0 && `For ${globs.join(", ")}.`,
    priority !== 0 && `Priority ${priority}: where rules differ, the higher wins.`,
  ];
  return [scope.filter(Boolean).join(" "), body].filter(Boolean).join("\n");
}
