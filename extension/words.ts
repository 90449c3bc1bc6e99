// The extension's words, in the editor's language. The command line's English ones are in shared/state/wording.ts.

import * as vscode from "vscode";
import type { Approval } from "../shared/protocol/approval";
import { revealHidden } from "../shared/state/wording";

/** Give it a literal, with `{0}` for each value: l10n/ is checked against those. */
export function t(text: string, ...values: (string | number)[]): string {
  return vscode.l10n.t(text, ...values);
}

const AMOUNTS = {
  file: (n) => (n === "1" ? t("1 file") : t("{0} files", n)),
  session: (n) => (n === "1" ? t("1 session") : t("{0} sessions", n)),
  "archived session": (n) => (n === "1" ? t("1 archived session") : t("{0} archived sessions", n)),
  path: (n) => (n === "1" ? t("1 path") : t("{0} paths", n)),
  tool: (n) => (n === "1" ? t("1 tool") : t("{0} tools", n)),
  commit: (n) => (n === "1" ? t("1 commit") : t("{0} commits", n)),
  "earlier commit": (n) => (n === "1" ? t("1 earlier commit") : t("{0} earlier commits", n)),
  line: (n) => (n === "1" ? t("1 line") : t("{0} lines", n)),
  message: (n) => (n === "1" ? t("1 message") : t("{0} messages", n)),
  token: (n) => (n === "1" ? t("1 token") : t("{0} tokens", n)),
  item: (n) => (n === "1" ? t("1 item") : t("{0} items", n)),
  experience: (n) => (n === "1" ? t("1 experience") : t("{0} experiences", n)),
  observation: (n) => (n === "1" ? t("1 observation") : t("{0} observations", n)),
} satisfies Record<string, (n: string) => string>;

export function count(amount: number, noun: keyof typeof AMOUNTS): string {
  return AMOUNTS[noun](amount.toLocaleString("en-US"));
}

/** The first few, and how many more there are. */
export function firstOf(items: string[], limit = 10): string[] {
  return items.length > limit ? [...items.slice(0, limit), t("and {0} more", items.length - limit)] : items;
}

export function describeRequest(
  { access, subject, asker }: Pick<Approval, "access" | "subject" | "asker">,
  who = asker ? t("The agent {0}", asker.name) : "Tiller",
): string {
  const what = revealHidden(subject);
  return {
    read: t("{0} wants to read {1}", who, what),
    write: t("{0} wants to change {1}", who, what),
    execute: t("{0} wants to run {1}", who, what),
    fetch: t("{0} wants to fetch {1}", who, what),
    call: t("{0} wants to call {1}", who, what),
    answer: t("{0} wants to ask you: {1}", who, what),
  }[access];
}
