import * as z from "zod";
import { Path, type MethodTable } from "./spec";

export const Cell = z.object({ id: z.string().optional(), type: z.string(), source: z.string() }).meta({ id: "Cell" });
export type Cell = z.infer<typeof Cell>;

export const CellChange = z
  .object({ mode: z.enum(["replace", "insert", "delete"]), index: z.number(), cell: Cell })
  .meta({ id: "CellChange" });
export type CellChange = z.infer<typeof CellChange>;

export const Diagnostic = z
  .object({ line: z.number(), severity: z.enum(["error", "warning"]), message: z.string() })
  .meta({ id: "Diagnostic" });
export type Diagnostic = z.infer<typeof Diagnostic>;

/** In the order in which VS Code and the Language Server Protocol number them. */
export const SYMBOL_KINDS = [
  ...["file", "module", "namespace", "package", "class", "method", "property", "field", "constructor", "enum"],
  ...["interface", "function", "variable", "constant", "string", "number", "boolean", "array", "object", "key"],
  ...["null", "enum member", "struct", "event", "operator", "type parameter"],
];

export const CodeSymbol = z
  .object({
    name: z.string(),
    kind: z.string().describe("A word such as `class` or `function`."),
    line: z.number(),
    endLine: z.number(),
    depth: z.int().min(0).max(100).describe("How many symbols it lies within."),
  })
  .meta({ id: "CodeSymbol" });
export type CodeSymbol = z.infer<typeof CodeSymbol>;

const Point = z.object({ line: z.int().min(1), character: z.int().min(0) });

export const TextEdit = z
  .object({ path: z.string(), start: Point, end: Point, newText: z.string() })
  .meta({ id: "TextEdit" });
export type TextEdit = z.infer<typeof TextEdit>;

const Written = z.object({
  isApplied: z.boolean().describe("This is false if the buffer is no longer at the version `ifVersion`."),
});

/** The requests that the server sends to an attached editor. Paths are absolute, with links resolved, and lines count from 1. */
export const editorRequests = {
  "editor/read": {
    summary: "Return what the editor knows about a file that is not on disk, such as its unsaved text.",
    params: z.object({ path: Path }),
    result: z.object({
      unsaved: z.object({ version: z.string(), text: z.string(), cells: z.array(Cell).optional() }).optional(),
      encoding: z.string().optional().describe("The file's encoding, if it is not UTF-8."),
      isOpen: z
        .boolean()
        .optional()
        .describe("The file is open with no unsaved edits. The server then sends `editor/reload` after a write."),
    }),
    errors: [],
  },
  "editor/unsaved": {
    summary: "List the files that have unsaved edits, so that a search can read them. An editor need not offer this.",
    params: z.object({}),
    result: z.object({ paths: z.array(Path) }),
    errors: [],
  },
  "editor/write": {
    summary: "Replace the text of an unsaved buffer, as one step that the user can undo, and do not save it.",
    params: z.object({ path: Path, ifVersion: z.string(), text: z.string() }),
    result: Written,
    errors: [],
  },
  "editor/reload": {
    summary:
      "An open file has just been written. Answer once its buffer has the new text, or the user has typed in it.",
    params: z.object({ path: Path }),
    result: z.object({
      isCurrent: z.boolean().describe("This is false if the user typed before the new text arrived."),
    }),
    errors: [],
  },
  "editor/writeCell": {
    summary: "Change one cell of an unsaved notebook, as one step that the user can undo, and do not save it.",
    params: z.object({ path: Path, ifVersion: z.string(), change: CellChange }),
    result: Written,
    errors: [],
  },
  "editor/diagnostics": {
    summary: "Return a file's errors and warnings, or null if the file does not belong to this editor.",
    params: z.object({
      path: Path,
      isChanged: z.boolean().describe("The file was just edited, so wait a moment for new diagnostics."),
    }),
    result: z.array(Diagnostic).nullable(),
    errors: [],
  },
  "editor/lookUp": {
    summary:
      "Return where the symbol at a position is defined or used, or null if the file does not belong to this editor.",
    params: z.object({
      path: Path,
      line: z.number(),
      character: z.number(),
      what: z.enum(["definition", "references"]),
    }),
    result: z.array(z.object({ path: z.string(), line: z.number(), text: z.string() })).nullable(),
    errors: [],
  },
  "editor/symbols": {
    summary:
      "Return a file's declarations, each followed by those within it, or null if the file does not belong to this editor.",
    params: z.object({ path: Path }),
    result: z.array(CodeSymbol).nullable(),
    errors: [],
  },
  "editor/rename": {
    summary:
      "Return the edits that would rename the symbol at a position, and do not make them. Return null if the editor cannot.",
    params: z.object({ path: Path, line: z.number(), character: z.number(), newName: z.string() }),
    result: z.array(TextEdit).nullable(),
    errors: [],
  },
} as const satisfies MethodTable;

export type EditorRequest = keyof typeof editorRequests;
export type EditorParams<R extends EditorRequest> = z.infer<(typeof editorRequests)[R]["params"]>;
export type EditorResult<R extends EditorRequest> = z.infer<(typeof editorRequests)[R]["result"]>;
export type EditorHandlers = { [R in EditorRequest]: (params: EditorParams<R>) => Promise<EditorResult<R>> };
