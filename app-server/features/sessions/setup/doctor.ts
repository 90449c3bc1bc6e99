import { messageOf } from "../../../../shared/protocol/errors";
import type { Params, Result } from "../../../../shared/protocol/methods";
import type { Services } from "../../../core/services";
import { textOf } from "../../../platform/environment/text";
import { build } from "../../../platform/installation";
import { SCHEMA_VERSION } from "../../../platform/store/migrations";
import { TEST_TIMEOUT_MS, testConnection } from "./connection-test";

import { requireNotCancelled } from "./cancel";
import { withoutLessons } from "./probe";
import type { Check } from "./report";

export async function runChecks(
  services: Services,
  params: Params<"server/doctor">,
  signal: AbortSignal,
): Promise<Result<"server/doctor">> {
  const { cwd, testModel, thorough, model = null } = params;
  const { home, upkeep, settings, workspaces, models, environment } = services;
  const warnings: string[] = [];
  const probes: Record<string, () => Promise<string>> = {
    tiller: async () => `${build.version} on Node ${process.versions.node}`,
    async store() {
      if (!upkeep) return `PostgreSQL, format ${SCHEMA_VERSION}`;
      const { file, backedUpAt } = await upkeep.check();
      const backup = backedUpAt ? `backed up on ${new Date(backedUpAt).toLocaleDateString("sv-SE")}` : "no backup yet";
      return `${file}, format ${SCHEMA_VERSION}, ${backup}`;
    },
    async settings() {
      for (const { file, warnings: own, withheld } of await workspaces.layers(environment, cwd ? [cwd] : [])) {
        warnings.push(...own, ...(withheld ? [`${file} grants nothing until you run \`tiller trust\`.`] : []));
      }
      return settings.userFile;
    },
    shell: async () => (await environment.describe()).shell,
    git: async () => textOf(await environment.git({ cwd: home, args: ["version"] })).trim(),
    ripgrep: async () => (await environment.search({ cwd: home, args: ["--version"], maxLines: 20 })).lines[0] ?? "",
    async sandbox() {
      if (!(await settings.user()).settings.sandbox) return "off";
      const problem = await environment.checkSandbox({ cwd: cwd ?? home });
      if (problem) throw new Error(`It cannot start, so commands ask: ${problem}`);
      return "on";
    },
    async model() {
      const endpoint = await models.endpoint((await settings.user()).settings, model);
      const served = endpoint.askEditor ? endpoint.ref : `${endpoint.ref} at ${new URL(endpoint.baseUrl).origin}`;
      const caller = { services, signal, timeoutMs: TEST_TIMEOUT_MS };
      try {
        if (thorough) return served;
        if (!testModel) return `${served} (not contacted)`;
        warnings.push(...(await testConnection(caller, await withoutLessons(services, endpoint))));
        return `${served} answered`;
      } finally {
        // This comes last, because a test makes a local server load the model.
        const smallWindow = await models.catalogue.warningFor(endpoint);
        if (smallWindow) warnings.push(smallWindow);
      }
    },
  };

  const checks: Check[] = [];
  for (const [name, probe] of Object.entries(probes)) {
    try {
      checks.push({ name, status: "ok", detail: await probe() });
    } catch (error) {
      checks.push({ name, status: "error", detail: messageOf(error) });
    }
    checks.push(...warnings.splice(0).map((detail): Check => ({ name, status: "warning", detail })));
  }
  requireNotCancelled(signal);
  return thorough ? (await import("./thorough")).checkThoroughly({ services, signal }, model, checks) : { checks };
}
