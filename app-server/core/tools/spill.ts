// A result too long for the conversation is stored whole, and the model gets its two ends and a way to page through.

import * as z from "zod";
import { textHead, textTail } from "../../../shared/util/truncate";
import type { Blobs } from "../../platform/store/side-tables";
import { pageOf } from "./page";
import { defineTool } from "./tool";

/** This is more than a page of Read or ReadOutput, so that a page is never spilled itself. */
const MAX_RESULT_CHARACTERS = 42_000;
const HEAD_CHARACTERS = 4000;
const TAIL_CHARACTERS = 8000;
const MAX_STORED_CHARACTERS = 10_000_000;

export async function spill(blobs: Blobs, output: string): Promise<string> {
  if (output.length <= MAX_RESULT_CHARACTERS) return output;
  const handle = await blobs.put(Buffer.from(textHead(output, MAX_STORED_CHARACTERS)));
  const head = textHead(output, HEAD_CHARACTERS);
  const tail = textTail(output, TAIL_CHARACTERS);
  const line = head.split("\n").length;
  const note = `[… ${output.length - head.length - tail.length} characters left out. For them, call ReadOutput with handle=${handle}, offset=${line} …]`;
  return `${head}\n${note}\n${tail}`;
}

export const readOutput = defineTool({
  name: "ReadOutput",
  description: "Read a page of a long result that was cut, by the handle that it names.",
  input: z.object({ handle: z.string(), offset: z.int().min(1).optional(), column: z.int().min(1).optional() }),
  prepare: ({ handle, ...page }, { services }) => ({
    run: async () => ({ output: pageOf("The result", await services.store.blobs.get(handle), page).text }),
  }),
});
