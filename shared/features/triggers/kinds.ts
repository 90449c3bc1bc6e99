// The kinds of source, as both the Triggers view and the form present them.

import type { SourceStatus } from "./protocol";
import type { TriggerSource } from "./settings";
import { t } from "../../state/language";

export type SourceKind = SourceStatus["kind"];

interface KindStyle {
  caption: string;
  icon: string;
  detail: string;
  /** The name to suggest. */
  name: string;
  /** The settings that belong to this kind, with the values that a new source starts with. */
  fields: TriggerSource;
}

/** This is a function, because the extension and its pages each load the translations in their own way first. */
export function sourceKinds(): Record<SourceKind, KindStyle> {
  return {
    schedule: {
      caption: t("Schedule"),
      icon: "calendar",
      name: "schedule",
      detail: t("At set times."),
      fields: { cron: "0 9 * * 1-5", at: undefined, timezone: undefined, text: undefined },
    },
    files: {
      caption: t("File changes"),
      icon: "files",
      name: "files",
      detail: t("Files in this folder change."),
      fields: { paths: undefined, text: undefined },
    },
    editorTasks: {
      caption: t("Failed editor tasks"),
      icon: "tasklist",
      name: "tasks",
      detail: t("A build or test task of this folder ends in an error."),
      fields: {},
    },
    github: {
      caption: "GitHub",
      icon: "github",
      name: "github",
      detail: t("Review comments, issues and checks. Polls each minute, with the gh CLI's login."),
      fields: { repository: undefined, pollSeconds: 60 },
    },
    webhook: {
      caption: "Webhook",
      icon: "plug",
      name: "webhook",
      detail: t("Signed requests from chat, mail or a calendar. Needs a listener in the settings file."),
      fields: { secretEnv: undefined },
    },
    script: {
      caption: t("Script"),
      icon: "terminal",
      name: "script",
      detail: t("What your own scripts send with tiller trigger --source NAME."),
      fields: {},
    },
  };
}
