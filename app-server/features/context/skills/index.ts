// Skills and slash commands that people keep as Markdown files.

import { foldersOf, rootOf } from "../../../../shared/state/session";
import { textHead } from "../../../../shared/util/truncate";
import { showNotice, type AgentHooks, type ContextNote } from "../../../core/agent/step";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";
import initPrompt from "./init.md";
import { findSkill, loadPromptFiles, withArguments, type PromptFile } from "./load";

const MAX_DESCRIPTION_CHARACTERS = 500;

const BUILT_IN: PromptFile[] = [{ name: "init", description: "Write an AGENTS.md for this project", body: initPrompt }];

export function skills(services: Services): Feature {
  return { name: "skills", hooks: hooksOf(services) };
}

function hooksOf(services: Services): AgentHooks {
  return {
    async commands(environment, roots, sessionId = "") {
      const { skills, commands } = await loadPromptFiles(services, environment, roots);
      return [...(services.clientTools.of(sessionId)?.skills ?? []), ...commands, ...skills, ...BUILT_IN].map(
        (entry: PromptFile) => {
          const { name, description, argumentHint } = entry;
          return { name, description, argumentHint, expand: (args: string) => withArguments(entry, args) };
        },
      );
    },

    /** The model is told what each skill is for, and reads one only when it needs it. */
    async toolset(step) {
      const { skills, problems } = await loadPromptFiles(services, step.environment, foldersOf(step.state));
      for (const problem of problems) await showNotice(step, problem);
      const clientSkills = services.clientTools.of(rootOf(step.state))?.skills ?? [];
      const offered = [
        ...clientSkills,
        ...skills.filter(({ name, isUserOnly }) => !isUserOnly && !clientSkills.some((own) => own.name === name)),
      ];
      const preloaded: ContextNote[] = [];
      for (const name of step.state.agent?.skills ?? []) {
        const entry = findSkill([...clientSkills, ...skills], name);
        if (entry) preloaded.push({ key: `skill ${entry.name}`, text: withArguments(entry, "") });
        else
          await showNotice(
            step,
            `The agent ${step.state.agent?.name} names the skill "${name}", which does not exist.`,
          );
      }
      if (!offered.length) return { context: () => preloaded };
      const lines = offered.map(
        ({ name, description }) => `- ${name}: ${textHead(description, MAX_DESCRIPTION_CHARACTERS)}`,
      );
      const notes = [{ key: "skills", text: lines.join("\n") }, ...preloaded];
      const { skillTool } = await import("./tool");
      return { tools: [skillTool(offered)], context: () => notes };
    },
  };
}
