// The few questions that a new source needs. All its other settings are in the settings file.

import * as vscode from "vscode";
import type { SourceStatus } from "../../shared/features/triggers/protocol";
import { TriggerSource } from "../../shared/features/triggers/settings";
import { isKind } from "../../shared/protocol/errors";
import { PLAIN_WORDING } from "../../shared/util/plain-wording";
import { t } from "../l10n";
import { withoutLinks } from "../notify";
import type { Server } from "../server/server";
import type { StatusStyle } from "../tree-items";
import { requireFolder } from "../workspace";

interface Field {
  key: "repository" | "secretEnv" | "cron" | "paths" | "text";
  prompt: string;
  example: string;
  /** Common answers, by what they mean. */
  presets?: Record<string, string>;
}

interface SourceKind extends StatusStyle {
  detail: string;
  /** The name to suggest. */
  name: string;
  fields: Field[];
  given?: TriggerSource;
}

const TASK: Field = {
  key: "text",
  prompt: t("What should Tiller do then?"),
  example: t("Run the tests, and fix what fails."),
};

const WHEN: Field = {
  key: "cron",
  prompt: t("When, as a cron expression."),
  example: "0 9 * * 1-5",
  presets: {
    [t("Every hour")]: "0 * * * *",
    [t("Every day at 9:00")]: "0 9 * * *",
    [t("Weekdays at 9:00")]: "0 9 * * 1-5",
    [t("Mondays at 9:00")]: "0 9 * * 1",
  },
};

export const SOURCE_KINDS: Record<SourceStatus["kind"], SourceKind> = {
  github: {
    caption: "GitHub",
    icon: "github",
    name: "github",
    given: { pollSeconds: 60 },
    detail: t("Review comments, issues and checks. Polls each minute, with the gh CLI's login."),
    fields: [{ key: "repository", prompt: t("The repository."), example: "OWNER/REPOSITORY" }],
  },
  editorTasks: {
    caption: t("Failed editor tasks"),
    icon: "tasklist",
    name: "tasks",
    fields: [],
    detail: t("A build or test task of this folder ends in an error."),
  },
  schedule: {
    caption: t("Schedule"),
    icon: "calendar",
    name: "schedule",
    detail: t("At set times."),
    fields: [WHEN, TASK],
  },
  files: {
    caption: t("File changes"),
    icon: "files",
    name: "files",
    detail: t("Files in this folder change."),
    fields: [{ key: "paths", prompt: t("Which files, as a glob from this folder."), example: "docs/**/*.md" }, TASK],
  },
  webhook: {
    caption: "Webhook",
    icon: "plug",
    name: "webhook",
    detail: t("Signed requests from chat, mail or a calendar. Needs a listener in the settings file."),
    fields: [
      { key: "secretEnv", prompt: t("The environment variable that holds its secret."), example: "HOOK_SECRET" },
    ],
  },
  script: {
    caption: t("Script"),
    icon: "terminal",
    name: "script",
    fields: [],
    detail: t("What your own scripts send with tiller trigger --source NAME."),
  },
};

/** Asks for a new source's settings and saves it. Returns its status, or undefined if the user cancels. */
export async function addSource(server: Server): Promise<SourceStatus | undefined> {
  const project = requireFolder();
  const taken = (await server.request("trigger/sources", {})).items.map(({ name }) => name);
  const choices = Object.entries(SOURCE_KINDS).map(([key, { caption, icon, detail }]) => {
    return { label: caption, detail, iconPath: new vscode.ThemeIcon(icon), key: key as SourceStatus["kind"] };
  });
  const picked = await vscode.window.showQuickPick(choices, { title: t("Add Trigger Source") });
  if (!picked) return undefined;

  const { caption, name: suggested, fields, given } = SOURCE_KINDS[picked.key];
  const title = t("Add Trigger Source: {0}", caption);
  const answers: Record<string, string> = { name: suggested };
  let refusal = "";
  async function ask(
    key: string,
    prompt: string,
    check: (text: string) => ValidationMessage,
    example = "",
  ): Promise<boolean> {
    const typed = await vscode.window.showInputBox({
      title,
      prompt: withoutLinks(refusal + prompt),
      placeHolder: example,
      value: answers[key],
      ignoreFocusOut: true,
      validateInput: (text) => (text.trim() ? check(text.trim()) : t("It cannot be empty.")),
    });
    if (typed !== undefined) answers[key] = typed.trim();
    return typed !== undefined;
  }

  // If the server rejects the source, the questions are asked again with its reason and the earlier answers.
  for (;;) {
    const checkName = (name: string): ValidationMessage =>
      taken.includes(name) ? t("Another source has this name.") : undefined;
    if (!(await ask("name", t("A name for it."), checkName))) return undefined;
    for (const { key, prompt, example, presets } of fields) {
      const preset = presets ? await pickPreset(title, presets) : "";
      if (preset === undefined) return undefined;
      if (preset) {
        answers[key] = preset;
        continue;
      }
      const check = (text: string): ValidationMessage =>
        TriggerSource.safeParse(settingOf(key, text), PLAIN_WORDING).error?.issues[0]?.message;
      if (!(await ask(key, prompt, check, example))) return undefined;
    }
    const source = fields.reduce<TriggerSource>((all, { key }) => ({ ...all, ...settingOf(key, answers[key] ?? "") }), {
      kind: picked.key,
      project,
      ...given,
    });
    try {
      const { items } = await server.request("trigger/saveSource", { name: answers.name ?? "", source });
      return items.find(({ name }) => name === answers.name);
    } catch (error) {
      if (!isKind(error, "invalidSettings") && !isKind(error, "invalidParams")) throw error;
      refusal = `${error.message} `;
    }
  }
}

/** Returns an empty string if the user would rather type an answer, and undefined if they cancel. */
async function pickPreset(title: string, presets: Record<string, string>): Promise<string | undefined> {
  const choices = [...Object.entries(presets), [t("Something else…"), ""] as const];
  const items = choices.map(([label, description]) => ({ label, description }));
  return (await vscode.window.showQuickPick(items, { title, ignoreFocusOut: true }))?.description;
}

type ValidationMessage = string | undefined;

function settingOf(key: Field["key"], text: string): TriggerSource {
  return { [key]: key === "paths" ? [text] : text };
}
