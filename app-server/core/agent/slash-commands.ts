import type { Message } from "../../../shared/protocol/turn";
import { describeRule } from "../../../shared/state/wording";
import { layersOf, policyContextOf } from "../approvals/context";
import type { SlashCommand } from "./step";

/** What a message stands for, if it names one of `commands`. "/usr/bin is full" names none, and is only text. */
export function readSlashCommand(text: string, commands: SlashCommand[]): Pick<Message, "expansion" | "command"> {
  const [, typed = "", args = ""] = /^\/(\S+)\s*(.*)$/s.exec(text.trim()) ?? [];
  const command = commands.find(({ name }) => name.toLowerCase() === typed.normalize().toLowerCase());
  if (!command) return {};
  return "expand" in command
    ? { expansion: command.expand(args) }
    : { command: { name: command.name, arguments: args } };
}

export const permissionsCommand: SlashCommand = {
  name: "permissions",
  description: "Show the rules that hold here, and where each comes from",
  async run({ services, state }) {
    const layers = await layersOf(services, state);
    const { rules } = await policyContextOf(services, state, layers);
    const lines = rules
      .filter(({ project = state.cwd }) => project === state.cwd)
      .map((rule) => `- ${rule.behavior} \`${describeRule(rule)}\`, from ${rule.source}`);
    const waiting = layers
      .filter(({ withheld }) => withheld)
      .map(({ file }) => `${file} grants nothing until you trust its folder.`);
    return [`The mode is \`${state.permissionMode}\`.`, lines.join("\n") || "There are no rules.", ...waiting].join(
      "\n\n",
    );
  },
};
