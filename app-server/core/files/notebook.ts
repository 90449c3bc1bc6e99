// Jupyter notebooks as cells.

import { applyEdits, modify } from "jsonc-parser";
import * as z from "zod";
import type { Cell, CellChange } from "../../../shared/protocol/editor";
import { truncate } from "../../../shared/util/truncate";
import { splitLines, textOf } from "../../platform/environment/text";
import { editsBetween } from "./lines";

/** A notebook with unsaved edits is given by its cells, and any other by its file's bytes. */
interface Document {
  bytes: Uint8Array;
  notebook?: { cells: Cell[] };
}

const MAX_OUTPUT_CHARACTERS = 500;

const Lines = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(""))]);
const Output = z.object({
  text: Lines.optional(),
  evalue: z.string().optional(),
  data: z.looseObject({ "text/plain": Lines.optional() }).optional(),
});
const Notebook = z.object({
  cells: z.array(
    z.object({ id: z.string().optional(), cell_type: z.string(), source: Lines, outputs: z.array(Output).optional() }),
  ),
});

/** Undefined if the file is not a valid notebook. */
export function cellsOf({ notebook, bytes }: Document): (Cell & { output?: string })[] | undefined {
  if (notebook) return notebook.cells;
  try {
    return Notebook.parse(JSON.parse(textOf(bytes))).cells.map(({ id, cell_type: type, source, outputs = [] }) => {
      const output = outputs.map(
        ({ text, evalue, data }) => text ?? evalue ?? data?.["text/plain"] ?? Object.keys(data ?? {}).join(),
      );
      return { id, type, source, output: output.join("\n").trim() };
    });
  } catch {
    return undefined;
  }
}

export function idOf(cell: Cell, index: number): string {
  return cell.id ?? `cell-${index}`;
}

/** Renders the cells for the model, with their output truncated. */
export function describeNotebook(document: Document): string | undefined {
  const described = cellsOf(document)?.map(({ output, ...cell }, index) => {
    const shown = output ? `\n<output>${truncate(output, MAX_OUTPUT_CHARACTERS, " […]")}</output>` : "";
    return `<cell id="${idOf(cell, index)}" type="${cell.type}">\n${cell.source}${shown}\n</cell>`;
  });
  return described?.join("\n");
}

/** The changes, in order, that make one list of cells into another. */
export function cellChangesBetween(from: Cell[], to: Cell[]): CellChange[] {
  const keysOf = (cells: Cell[]): string[] => cells.map(({ type, source }) => `${type} ${source}`);
  const changes: CellChange[] = [];
  let shift = 0;
  for (const { start, end, lines } of editsBetween(keysOf(from), keysOf(to))) {
    const index = start + shift;
    const old = from.slice(start, end);
    for (const [offset, cell] of to.slice(index, index + lines.length).entries())
      changes.push({ mode: offset < old.length ? "replace" : "insert", index: index + offset, cell });
    for (const cell of old.slice(lines.length)) changes.push({ mode: "delete", index: index + lines.length, cell });
    shift += lines.length - old.length;
  }
  return changes;
}

/** The file as an editor would save these cells over it. The cells that are as before keep their output. */
export function withCells(saved: Uint8Array | undefined, cells: Cell[]): Uint8Array {
  const bytes = saved && cellsOf({ bytes: saved }) ? saved : Buffer.from('{\n "cells": []\n}\n');
  return cellChangesBetween(cellsOf({ bytes }) ?? [], cells).reduce(withCellChanged, bytes);
}

/** Changes one cell in the file's text, and leaves the rest of it as it is written. */
export function withCellChanged(bytes: Uint8Array, { mode, index, cell }: CellChange): Uint8Array {
  let text = Buffer.from(bytes).toString();
  const mark = text.startsWith("\uFEFF") ? "\uFEFF" : "";
  text = text.slice(mark.length);
  const indent = /^[ \t]+/m.exec(text)?.[0];
  const formattingOptions = indent ? { insertSpaces: indent[0] === " ", tabSize: indent.length } : undefined;
  const old = mode === "replace" ? (JSON.parse(text) as { cells: Record<string, unknown>[] }).cells[index] : {};
  const isCode = cell.type === "code";
  // The output is cleared, as it belongs to the old source. The first fields set the order of a new cell's keys.
  const blank = { cell_type: cell.type, execution_count: undefined, id: cell.id, metadata: {}, outputs: undefined };
  const value = {
    ...blank,
    ...old,
    cell_type: cell.type,
    execution_count: isCode ? null : undefined,
    outputs: isCode ? [] : undefined,
    source: splitLines(cell.source),
  };
  const options = { formattingOptions, isArrayInsertion: mode === "insert" };
  return Buffer.from(
    mark + applyEdits(text, modify(text, ["cells", index], mode === "delete" ? undefined : value, options)),
  );
}
