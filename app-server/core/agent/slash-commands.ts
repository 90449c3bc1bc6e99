import type { Message } from "../../../shared/protocol/turn";
import { foldersOf } from "../../../shared/state/session";
import { asMarkdownText, describeRule, MODES } from "../../../shared/state/wording";
import { layersOf, policyContextOf } from "../approvals/context";
import { commandsOf, type SlashCommand } from "./step";

/**
 * Commands that only a client can run, each with a hint. If one were sent as text, the model might claim to have run it.
 */
const FOREIGN_COMMANDS = new Map([
  ["clear", "For a fresh context, start a new chat. `/compact` shortens this one."],
  ["new", "In the editor's chat, it starts a new one."],
  ["model", "In the editor's chat, it picks the model."],
  ["resume", "In the editor's chat, it opens the history."],
  ["rewind", "In the editor's chat, it goes back to a checkpoint."],
]);

/** Parses a message that names one of `commands`. "/usr/bin is full" names none, and stays plain text. */
export function readSlashCommand(text: string, commands: SlashCommand[]): Pick<Message, "expansion" | "command"> {
  const [, typed = "", args = ""] = /^\/(\S+)\s*(.*)$/s.exec(text.trim()) ?? [];
  const command = commands.find(({ name }) => name.toLowerCase() === typed.normalize().toLowerCase());
  if (!command) {
    const isForeign = FOREIGN_COMMANDS.has(typed.toLowerCase()) && commands.includes(helpCommand);
    return isForeign ? { command: { name: helpCommand.name, arguments: typed.toLowerCase() } } : {};
  }
  return "expand" in command
    ? { expansion: command.expand(args) }
    : { command: { name: command.name, arguments: args } };
}

export const helpCommand: SlashCommand = {
  name: "help",
  description: "List the commands",
  async run({ agent, environment, state }, topic) {
    if (FOREIGN_COMMANDS.has(topic))
      return `There is no \`/${topic}\` here. ${FOREIGN_COMMANDS.get(topic)} \`/help\` lists the commands.`;
    const commands = await commandsOf(agent, environment, foldersOf(state), state.sessionId);
    const lines = commands.map(({ name, description, argumentHint }) => {
      const details = [description, argumentHint].filter(Boolean).join(" · ");
      return `- **/${asMarkdownText(name)}** ${asMarkdownText(details)}`;
    });
    return lines.join("\n");
  },
};

export const permissionsCommand: SlashCommand = {
  name: "permissions",
  description: "Show the rules that hold here, and where each comes from",
  async run({ services, state }) {
    const layers = await layersOf(services, state);
    const { rules } = await policyContextOf(services, state, layers);
    const lines = rules
      .filter(({ project = state.cwd }) => project === state.cwd)
      .map((rule) => `- ${rule.behavior} \`${describeRule(rule)}\`, from ${rule.source}`);
    const registries = (await import("../approvals/network-policy")).registriesOf(layers).map((host) => `\`${host}\``);
    const waiting = layers
      .filter(({ withheld }) => withheld)
      .map(({ file }) => `${file} grants nothing until you trust its folder.`);
    return [
      `The mode is ${MODES[state.permissionMode][0]} (\`${state.permissionMode}\`).`,
      lines.join("\n") || "There are no rules.",
      ...waiting,
      `In Auto, commands download unasked from the registries that your package managers name, and from those in \`network.registries\`: ${registries.join(", ") || "none"}.`,
    ].join("\n\n");
  },
};
