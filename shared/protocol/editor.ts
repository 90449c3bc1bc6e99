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

const Written = z.object({ isApplied: z.boolean().describe("False if the buffer is no longer at that version.") });

/** What the server asks of an attached editor. Paths are absolute, with links resolved, and lines count from 1. */
export const editorRequests = {
  "editor/read": {
    summary: "What the editor knows of a file that the disk does not.",
    params: z.object({ path: Path }),
    result: z.object({
      unsaved: z.object({ version: z.string(), text: z.string(), cells: z.array(Cell).optional() }).optional(),
      encoding: z.string().optional().describe("If it is not UTF-8."),
      isOpen: z.boolean().optional().describe("It is open with no unsaved edits. Send `editor/reload` after a write."),
    }),
    errors: [],
  },
  "editor/write": {
    summary: "Give an unsaved buffer this text, as one step that the user can undo, and do not save it.",
    params: z.object({ path: Path, ifVersion: z.string(), text: z.string() }),
    result: Written,
    errors: [],
  },
  "editor/reload": {
    summary: "An open file has just been written. Answer once its buffer has the new text, or has been typed in.",
    params: z.object({ path: Path }),
    result: z.object({ isCurrent: z.boolean().describe("False if the user typed before the new text arrived.") }),
    errors: [],
  },
  "editor/writeCell": {
    summary: "The same for one cell of an unsaved notebook.",
    params: z.object({ path: Path, ifVersion: z.string(), change: CellChange }),
    result: Written,
    errors: [],
  },
  "editor/diagnostics": {
    summary: "A file's errors and warnings. Null if the file is not this editor's.",
    params: z.object({ path: Path, isChanged: z.boolean().describe("It was just edited: wait a moment for news.") }),
    result: z.array(Diagnostic).nullable(),
    errors: [],
  },
  "editor/lookUp": {
    summary: "Where the symbol at a position is defined or used. Null if the file is not this editor's.",
    params: z.object({
      path: Path,
      line: z.number(),
      character: z.number(),
      what: z.enum(["definition", "references"]),
    }),
    result: z.array(z.object({ path: z.string(), line: z.number(), text: z.string() })).nullable(),
    errors: [],
  },
} as const satisfies MethodTable;

export type EditorRequest = keyof typeof editorRequests;
export type EditorParams<R extends EditorRequest> = z.infer<(typeof editorRequests)[R]["params"]>;
export type EditorResult<R extends EditorRequest> = z.infer<(typeof editorRequests)[R]["result"]>;
export type EditorHandlers = { [R in EditorRequest]: (params: EditorParams<R>) => Promise<EditorResult<R>> };
