import { join, relative } from "node:path";
import type { Memory } from "../../../../shared/features/memory/protocol";
import { foldersOf } from "../../../../shared/state/session";
import { startOf } from "../../../../shared/state/wording";
import { changeOf, fileProposal } from "../../../core/proposals/file";
import { ToolError, type ToolContext, type ToolResult } from "../../../core/tools/tool";
import { within } from "../../../platform/environment/paths";
import { holdsSecret } from "../../../platform/secrets/formats";
import { fileNameFor } from "./file-format";
import type { MemoryLibraries } from "./libraries";
import { memoryFoldersOf, type MemoryFolder } from "./folders";
import type { MemoryProposalInput } from "./tool-input";

const MAX_CHARACTERS = 4000;

export async function propose(
  libraries: MemoryLibraries,
  input: MemoryProposalInput,
  { services, state, environment }: ToolContext,
): Promise<ToolResult> {
  const { replaces = [], reason = "", source_session: learnedIn } = input;
  const keywords = input.keywords?.replace(/\s+/g, " ").trim() ?? "";
  const content = input.content.trim();
  if (!content && !replaces.length) throw new ToolError("The memory is empty.");
  if (content.length + keywords.length > MAX_CHARACTERS)
    throw new ToolError(`A memory has at most ${MAX_CHARACTERS} characters. Split it.`);
  if (holdsSecret(`${content}\n${keywords}\n${reason}`))
    throw new ToolError("Not proposed: it seems to hold a secret. Say where that is kept, and not what it is.");
  if (learnedIn && (await services.store.session(learnedIn))?.state.project !== state.project)
    throw new ToolError(`${learnedIn} is not a session of this project.`);

  const all = (await libraries.of(foldersOf(state), state.agent))?.all ?? [];
  const old = [...new Set(replaces.map((name) => requireMemory(all, name)))];
  if (!old.length && all.some((memory) => memory.content === content)) return { output: "That is a memory already." };
  const scope = input.scope ?? old[0]?.scope ?? (state.agent?.memory ? "agent" : "project");
  const places = await memoryFoldersOf(services, foldersOf(state), state.agent);
  const place = places.find((one) => one.scope === scope);
  if (!place) throw new ToolError(`This session has no ${scope} memory. Use another scope.`);

  /** A link is followed only for the user's own folder, since a project's link could lead anywhere. */
  async function change(
    { project, path: given }: MemoryFolder,
    path: string,
    text: string | null,
  ): ReturnType<typeof changeOf> {
    const folder = project ? given : (await environment.resolve({ from: given, path: "." })).path;
    return changeOf(environment, folder, join(folder, relative(given, path)), text);
  }
  const placeOf = ({ path }: Memory): MemoryFolder => places.find((one) => within(one.path, path)) ?? place;
  const overwritten = content ? old.find((memory) => memory.scope === scope) : undefined;
  const isAlways = input.always ?? (scope !== "agent" && old.some(({ always }) => always));
  const text = fileTextOf(content, keywords, isAlways);
  const changes = [
    ...(content
      ? [
          overwritten
            ? await change(placeOf(overwritten), overwritten.path, text)
            : await change(place, join(place.path, fileNameFor(content)), text),
        ]
      : []),
    ...(await Promise.all(
      old.filter((memory) => memory !== overwritten).map((memory) => change(placeOf(memory), memory.path, null)),
    )),
  ];

  const verb = titleVerbOf(content, old.length);
  const title = `${verb}: ${startOf(content || old.map((memory) => memory.title).join(", "))}`;
  const { proposalId } = await fileProposal(services, state, {
    kind: "memory",
    title,
    explanation: reason,
    changes,
    problems: [],
    learnedIn,
  });
  return { output: `Proposed as ${proposalId}. Nothing is saved unless the user applies it.` };
}

function titleVerbOf(content: string, replacedCount: number): string {
  if (!content) return "Retire";
  if (replacedCount > 1) return "Merge";
  return replacedCount ? "Correct" : "Remember";
}

function fileTextOf(content: string, keywords: string, isAlways: boolean): string {
  const fields = [keywords && `keywords: ${JSON.stringify(keywords)}\n`, isAlways ? "always: true\n" : ""].join("");
  // A text that begins with dashes would be read as frontmatter.
  return fields || content.startsWith("---") ? `---\n${fields}---\n\n${content}\n` : `${content}\n`;
}

function requireMemory(all: Memory[], given: string): Memory {
  const wanted = given.trim().replace(/^memory |\.md$/g, "");
  const found =
    all.find(({ name }) => name === wanted) ?? all.find(({ name }) => name.replace(/^\w+\//, "") === wanted);
  if (found) return found;
  throw new ToolError(`There is no memory "${given}". Use a name as it was shown to you, such as project/releases.`);
}
