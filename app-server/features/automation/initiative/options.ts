import type { InitiativeOptions } from "../../../../shared/features/initiative/settings";
import type { Services } from "../../../core/services";

export const DEFAULTS: InitiativeOptions = {
  enabled: false,
  proactive: true,
  learning: true,
  muted: false,
  dailyTokens: 2_000_000,
  workTokens: 400_000,
  cooldownSeconds: 300,
  repeats: 1,
};

/** The options of each project, by its real path. `key` is the path as the user's settings spell it. */
export async function configuredProjects({
  settings,
  store,
  environment,
}: Services): Promise<Map<string, { key: string; options: InitiativeOptions }>> {
  const projects = new Map<string, { key: string; options: InitiativeOptions }>();
  for (const [key, given] of Object.entries((await settings.user()).settings.initiative ?? {})) {
    const { path } = await environment.resolve({ from: key, path: "." });
    projects.set((await store.projects.of(path))?.path ?? path, { key, options: { ...DEFAULTS, ...given } });
  }
  return projects;
}

export async function optionsOf(services: Services, project: string): Promise<InitiativeOptions> {
  return (await configuredProjects(services)).get(project)?.options ?? DEFAULTS;
}
