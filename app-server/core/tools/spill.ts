// A result too long for the conversation is stored whole, and the model gets its two ends and a way to page through.

import * as z from "zod";
import type { Blobs } from "../../platform/store/side-tables";
import { pageOf } from "./page";
import { defineTool } from "./tool";

/** Above a page of Read or ReadOutput, which must never spill in turn. */
const MAX_RESULT_CHARACTERS = 42_000;
const [HEAD, TAIL] = [4000, 8000];
const MAX_STORED_CHARACTERS = 10_000_000;

export async function spill(blobs: Blobs, output: string): Promise<string> {
  if (output.length <= MAX_RESULT_CHARACTERS) return output;
  const handle = await blobs.put(Buffer.from(output.slice(0, MAX_STORED_CHARACTERS)));
  const line = output.slice(0, HEAD).split("\n").length;
  const note = `[… ${output.length - HEAD - TAIL} characters left out. For them, call ReadOutput with handle=${handle}, offset=${line} …]`;
  return `${output.slice(0, HEAD)}\n${note}\n${output.slice(-TAIL)}`;
}

export const readOutput = defineTool({
  name: "ReadOutput",
  description: "Read a page of a long result that was cut, by the handle that it names.",
  input: z.object({ handle: z.string(), offset: z.int().min(1).optional(), column: z.int().min(1).optional() }),
  prepare: ({ handle, ...page }, { services }) => ({
    run: async () => ({ output: pageOf("The result", await services.store.blobs.get(handle), page).text }),
  }),
});
