// What can be completed in the composer: a slash command at its start, or an @-mention.

import { fileNameOf } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { host } from "../host";
import { mentionAt, mentionOf } from "./mentions";

export interface Completion {
  /** Replaces what has been typed. */
  text: string;
  label: string;
  detail: string;
  icon: string;
}

const EDITOR_MENTIONS: Completion[] = [
  { text: "@problems", label: "problems", detail: t("The editor's errors and warnings"), icon: "warning" },
  { text: "@terminal", label: "terminal", detail: t("What the active terminal shows"), icon: "terminal" },
];

/** Finds the command or mention at the caret. `typed` includes its leading `/` or `@`. */
export function completableAt(draft: string, caret: number): { start: number; typed: string } | undefined {
  const head = draft.slice(0, caret);
  if (/^\/[^\s/]*$/.test(head)) return { start: 0, typed: head };
  const mention = mentionAt(draft, caret);
  return mention && { start: mention.start, typed: `@${mention.query}` };
}

export async function completionsFor(typed: string): Promise<Completion[]> {
  const query = typed.slice(1);
  if (typed.startsWith("/")) {
    const at = (name: string): number => name.toLowerCase().indexOf(query.toLowerCase());
    const commands = (await host.listCommands())
      .filter(({ name }) => at(name) >= 0)
      .sort((a, b) => at(a.name) - at(b.name));
    return commands.map(({ name, description, argumentHint }) => {
      return {
        text: `/${name}`,
        label: `/${name}`,
        detail: [description, argumentHint].filter(Boolean).join(" · "),
        icon: "symbol-event",
      };
    });
  }
  const files = (await host.searchFiles(query)).map((path) => {
    const label = fileNameOf(path);
    return { text: mentionOf(path), label, detail: path.slice(0, -label.length - 1), icon: "file" };
  });
  return [...EDITOR_MENTIONS.filter(({ label }) => label.startsWith(query)), ...files];
}
