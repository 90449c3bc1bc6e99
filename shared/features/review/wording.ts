import { t } from "../../state/language";
import { describeLines } from "../../state/wording";
import type { ChangedFile } from "./protocol";

export function describeStatus(status: ChangedFile["status"]): string {
  return { added: t("added"), modified: t("modified"), deleted: t("deleted"), renamed: t("renamed") }[status];
}

export function describeFile(file: Omit<ChangedFile, "hunks">): string {
  const { binary, added, removed, status, oldPath, modeChange } = file;
  const parts = [
    binary ? t("binary") : added + removed > 0 && describeLines(file),
    oldPath ? t("from {0}", oldPath) : status !== "modified" && describeStatus(status),
    modeChange,
  ];
  return parts.filter(Boolean).join(" · ");
}

export function describeSwitch({ from, to }: { from: string; to: string }): string {
  return t("This work began on {0}, and your folder is now on {1}.", from, to);
}
