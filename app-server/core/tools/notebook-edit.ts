import { createHash } from "node:crypto";
import * as z from "zod";
import { MAX_FILE_BYTES } from "../../platform/environment/environment";
import { prepareChange } from "./file-change";
import { unmaskerFor } from "./masks";
import description from "./notebook-edit.md";
import { defineTool, ToolError } from "./tool";

export const notebookEdit = defineTool({
  name: "NotebookEdit",
  hasLargeInput: true,
  description,
  offeredAfter: /\.ipynb\b/i,
  input: z.object({
    notebook_path: z.string().min(1),
    cell_id: z.string().optional(),
    new_source: z.string().optional(),
    cell_type: z.enum(["code", "markdown"]).optional(),
    edit_mode: z.enum(["replace", "insert", "delete"]).optional(),
  }),
  prepare: ({ notebook_path, cell_id, new_source, cell_type, edit_mode: mode = "replace" }, context) =>
    prepareChange(
      notebook_path,
      context,
      async (target) => {
        const { path, name, document } = target;
        const { cellsOf, idOf, withCellChanged } = await import("../files/notebook");
        const cells = document && cellsOf(document);
        if (!document || !cells) throw new ToolError(`${name} does not exist, or is not a Jupyter notebook.`);
        if (mode !== "delete" && new_source === undefined) throw new ToolError("new_source is missing.");
        const at = cells.findIndex((cell, index) => cell_id === idOf(cell, index) || cell_id === `cell-${index}`);
        if (at < 0 && (cell_id || mode !== "insert")) {
          throw new ToolError(`${name} has no such cell. Its cells are: ${cells.map(idOf).join(", ")}.`);
        }
        // The whole cell is replaced, which would lose whatever the user has typed there meanwhile.
        if (mode !== "insert" && (context.knownFile(path)?.version || document.version) !== document.version) {
          throw new ToolError(`${name} has changed since you saw it. Read it again, and keep those changes.`);
        }

        const old = mode === "insert" ? undefined : cells[at];
        const newId = cells.every(({ id }) => id)
          ? createHash("sha1")
              .update(context.callId + document.version)
              .digest("hex")
              .slice(0, 8)
          : undefined;
        const unmask = unmaskerFor(context, { path, name }, cells.map((cell) => cell.source).join("\n"));
        const source = unmask(new_source ?? "");
        const cell = { id: old ? old.id : newId, type: cell_type ?? old?.type ?? "code", source };
        const change = { mode, index: mode === "insert" ? at + 1 : at, cell };
        const write = document.notebook?.writeOf(change) ?? document.writeOf(withCellChanged(document.bytes, change));
        return {
          target,
          before: old ? `${old.source}\n` : "",
          after: mode === "delete" ? "" : `${cell.source}\n`,
          writes: [await write],
        };
      },
      MAX_FILE_BYTES,
    ),
});
