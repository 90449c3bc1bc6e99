// What the chat's pickers and an agent's form both offer.

import type { Effort } from "../../../shared/protocol/model";
import type { PermissionMode } from "../../../shared/protocol/permissions";
import { MODES } from "../../../shared/state/wording";
import { t } from "./l10n";

export const EFFORTS: Record<Effort, string> = {
  default: t("Default"),
  low: t("Low"),
  medium: t("Medium"),
  high: t("High"),
  xhigh: t("Extra high"),
  max: t("Max"),
};

export const MODE_CHOICES = Object.fromEntries(
  Object.entries(MODES).map(([mode, [, long]]) => [mode, t(long)]),
) as Record<PermissionMode, string>;
