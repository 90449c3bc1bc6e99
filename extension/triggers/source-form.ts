// The few questions that a new source needs. All its other settings are in the settings file.

import * as vscode from "vscode";
import type { SourceStatus } from "../../shared/features/triggers/protocol";
import { TriggerSource } from "../../shared/features/triggers/settings";
import { isKind } from "../../shared/protocol/errors";
import type { Look } from "../looks";
import { withoutLinks } from "../notify";
import type { Server } from "../server/server";
import { t } from "../words";
import { requireFolder } from "../workspace";

interface Field {
  key: "repository" | "secretEnv" | "cron" | "paths" | "text";
  prompt: string;
  example: string;
  /** Common answers, by what they mean. */
  presets?: Record<string, string>;
}

interface SourceKind extends Look {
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
    words: "GitHub",
    icon: "github",
    name: "github",
    given: { pollSeconds: 60 },
    detail: t("Review comments, issues and checks. Asks each minute, signed in as gh is."),
    fields: [{ key: "repository", prompt: t("The repository."), example: "OWNER/REPOSITORY" }],
  },
  editorTasks: {
    words: t("Failed editor tasks"),
    icon: "tasklist",
    name: "tasks",
    fields: [],
    detail: t("A build or test task of this folder ends in an error."),
  },
  schedule: {
    words: t("Schedule"),
    icon: "calendar",
    name: "schedule",
    detail: t("At set times."),
    fields: [WHEN, TASK],
  },
  files: {
    words: t("File changes"),
    icon: "files",
    name: "files",
    detail: t("Files in this folder change."),
    fields: [{ key: "paths", prompt: t("Which files, as a glob from this folder."), example: "docs/**/*.md" }, TASK],
  },
  webhook: {
    words: "Webhook",
    icon: "plug",
    name: "webhook",
    detail: t("Signed requests from chat, mail or a calendar. Needs a listener in the settings file."),
    fields: [
      { key: "secretEnv", prompt: t("The environment variable that holds its secret."), example: "HOOK_SECRET" },
    ],
  },
  script: {
    words: t("Script"),
    icon: "terminal",
    name: "script",
    fields: [],
    detail: t("What your own scripts send with tiller trigger --source NAME."),
  },
};

/** How the new source is doing, unless the user backed out. */
export async function addSource(server: Server): Promise<SourceStatus | undefined> {
  const project = requireFolder();
  const taken = (await server.request("trigger/sources", {})).items.map(({ name }) => name);
  const choices = Object.entries(SOURCE_KINDS).map(([key, { words, icon, detail }]) => {
    return { label: words, detail, iconPath: new vscode.ThemeIcon(icon), key: key as SourceStatus["kind"] };
  });
  const picked = await vscode.window.showQuickPick(choices, { title: t("Add Trigger Source") });
  if (!picked) return undefined;

  const { words, name: suggested, fields, given } = SOURCE_KINDS[picked.key];
  const title = t("Add Trigger Source: {0}", words);
  const answers: Record<string, string> = { name: suggested };
  let refusal = "";
  async function ask(key: string, prompt: string, check: (text: string) => Problem, example = ""): Promise<boolean> {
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

  // What the server refuses is asked again, with its reason and what was typed.
  for (;;) {
    const checkName = (name: string): Problem =>
      taken.includes(name) ? t("Another source has this name.") : undefined;
    if (!(await ask("name", t("A name for it."), checkName))) return undefined;
    for (const { key, prompt, example, presets } of fields) {
      const preset = presets ? await pickPreset(title, presets) : "";
      if (preset === undefined) return undefined;
      if (preset) {
        answers[key] = preset;
        continue;
      }
      const check = (text: string): Problem => TriggerSource.safeParse(settingOf(key, text)).error?.issues[0]?.message;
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

/** Empty if the user would rather type an answer. */
async function pickPreset(title: string, presets: Record<string, string>): Promise<string | undefined> {
  const choices = [...Object.entries(presets), [t("Something else…"), ""] as const];
  const items = choices.map(([label, description]) => ({ label, description }));
  return (await vscode.window.showQuickPick(items, { title, ignoreFocusOut: true }))?.description;
}

type Problem = string | undefined;

function settingOf(key: Field["key"], text: string): TriggerSource {
  return { [key]: key === "paths" ? [text] : text };
}
