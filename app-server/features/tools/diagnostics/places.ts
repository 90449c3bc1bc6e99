// Where a symbol is defined, and where it is used.

import { textHead } from "../../../../shared/util/truncate";
import { locateExactly } from "../../../core/approvals/access";
import { decide } from "../../../core/approvals/policy";
import type { PreparedCall, ToolContext } from "../../../core/tools/tool";
import { displayPath } from "../../../platform/environment/paths";
import {
  askEditor,
  askServer,
  documentsNaming,
  findUse,
  linesOf,
  locateInput,
  requireServer,
  type Use,
} from "./asking";
import type { LookUpInput } from "./look-up-input";
import { textAt } from "./servers";

type Kind = "definition" | "references";

interface Place {
  path: string;
  line: number;
  text?: string;
}

const MAX_SHOWN = 200;
const MAX_LINE_CHARACTERS = 300;

export async function preparePlaces(what: Kind, input: LookUpInput, context: ToolContext): Promise<PreparedCall> {
  const place = await locateInput(input, context);
  return {
    access: { kind: "read", ...place },
    async run() {
      const use = await findUse(input, place.path, context);
      const found =
        (await askEditor(context, "editor/lookUp", { ...use.at, what })) ?? (await fromServer(context, what, use));
      return { output: (await describePlaces(context, found)) || "The language server found nothing. Try Grep." };
    },
  };
}

async function fromServer(context: ToolContext, kind: Kind, use: Use): Promise<Place[]> {
  const server = requireServer(context, use.at.path);
  return askServer(context, server, await documentsNaming(context, server, use), { kind, at: use.at });
}

/** A server can name any file, so a line is quoted only from one that the model could read without asking. */
export async function describePlaces(context: ToolContext, places: Place[]): Promise<string> {
  const { environment, workDir, policy } = context;
  const rows: string[] = [];
  let left = 0;
  for (const given of new Set(places.map(({ path }) => path).sort())) {
    const { path, alias } = await locateExactly(environment, workDir, given);
    if (!context.isReadable(path) || !context.isReadable(alias)) continue;
    const own = new Map(places.filter((place) => place.path === given).map(({ line, text }) => [line, text]));
    const shown = [...own].sort(([a], [b]) => a - b).slice(0, MAX_SHOWN - rows.length);
    left += own.size - shown.length;
    const mayQuote = shown.length > 0 && decide("Read", { kind: "read", path, alias }, policy).behavior === "allow";
    const lines = linesOf((mayQuote && (await textAt(context, path))) || "");
    for (const [line, text = lines[line - 1] ?? ""] of shown)
      rows.push(`${displayPath(workDir, path)}:${line}:${textHead(text.trim(), MAX_LINE_CHARACTERS)}`);
  }
  return [...rows, ...(left ? [`(${left} more.)`] : [])].join("\n");
}
