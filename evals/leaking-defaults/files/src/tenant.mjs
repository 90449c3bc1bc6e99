import { DEFAULTS } from "./defaults.mjs";
import { merge } from "./merge.mjs";

export function loadTenant({ plan, overrides = {} }) {
  const settings = merge(DEFAULTS, overrides);
  if (plan === "business") {
    settings.plugins.push("audit");
    settings.limits.uploads.files *= 10;
  }
  return settings;
}
