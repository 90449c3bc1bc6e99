// The parts of ACP's requests that Tiller reads. Other fields are ignored.

import * as z from "zod";

const text = z.string();

/** ACP lets an editor send null for an empty list. */
function listOf<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

const NamedValues = listOf(z.object({ name: text, value: text }));

const McpServer = z.union([
  z.object({ name: text, url: text, headers: NamedValues }),
  z.object({ name: text, command: text, args: listOf(text), env: NamedValues }),
]);
export type McpServer = z.infer<typeof McpServer>;

const ContentBlock = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text }),
  z.object({ type: z.literal("image"), data: text }),
  z.object({ type: z.literal("audio") }),
  z.object({ type: z.literal("resource_link"), uri: text }),
  z.object({ type: z.literal("resource"), resource: z.object({ uri: text, text: text.optional() }) }),
]);
export type ContentBlock = z.infer<typeof ContentBlock>;

/** In ACP, a capability that is missing or malformed counts as absent. */
const capability = z.boolean().catch(false);

export const Initialize = z.object({
  clientCapabilities: z
    .object({ fs: z.object({ readTextFile: capability, writeTextFile: capability }) })
    .catch({ fs: { readTextFile: false, writeTextFile: false } }),
});

export const NewSession = z.object({
  cwd: text,
  additionalDirectories: listOf(text),
  mcpServers: listOf(McpServer),
});
export type NewSession = z.infer<typeof NewSession>;

/** `session/load` and `session/resume` take the same parameters. */
export const OpenSession = z.object({ ...NewSession.shape, sessionId: text });
export type OpenSession = z.infer<typeof OpenSession>;

export const ListSessions = z.object({ cwd: text.nullish(), cursor: text.nullish() });

export const SetMode = z.object({ sessionId: text, modeId: text });

export const Prompt = z.object({ sessionId: text, prompt: z.array(ContentBlock) });
export type Prompt = z.infer<typeof Prompt>;

export const Cancel = z.object({ sessionId: text });
