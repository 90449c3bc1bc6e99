// Sends a request to one of the editor's own models, through a window that offers it.

import type { EditorChat } from "../../../../shared/protocol/editor-models";
import { inputOf } from "../../../../shared/state/wording";
import { ModelError } from "../errors/model-error";
import type { TextPart } from "../reply";
import { contentOf, type Adapter, type ModelMessage, type ModelRequest } from "../request";

type Message = EditorChat["messages"][number];

export const editor: Adapter<EditorChat> = {
  bodyOf({ model }, request) {
    // The editor's API has no system role.
    const messages: Message[] = [{ role: "user", parts: [{ type: "text", text: request.system }] }];
    for (const message of request.messages) {
      const next = messageOf(request, message);
      const last = messages.at(-1);
      // Results get a message of their own, because Copilot rejects one that mixes them with text.
      if (last?.role === "user" && next.role === "user" && last.parts[0]?.type === next.parts[0]?.type)
        last.parts.push(...next.parts);
      else messages.push(next);
    }
    const tools = request.tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
    return { model, tools, messages };
  },

  async stream({ askEditor, ref }, body, reply, signal) {
    let text: TextPart | undefined;
    const outcome = await askEditor?.(
      body,
      (part) => {
        if (part.type === "toolCall") {
          reply.writeArguments(reply.startCall(part.callId, part.name), JSON.stringify(part.input ?? {}));
          return;
        }
        text ??= reply.startText("text");
        reply.write(text, part.text);
      },
      signal,
    );
    if (!outcome) throw new Error("the editor's window has closed");
    const { code = "", message = "" } = outcome.error ?? {};
    // The editor's API reports no reason for the end of a reply, except in these errors.
    if (!outcome.error) reply.stopReason = "done";
    else if (/^response too long/i.test(message)) reply.stopReason = "maxTokens";
    else if (/^response got filtered/i.test(message)) reply.stopReason = "refusal";
    else if (code === "NoPermissions") {
      const next = 'Allow Tiller under "Manage Language Model Access" in the Accounts menu, or pick another model.';
      throw new ModelError("providerRefused", `The editor does not let Tiller use ${ref} (${message}). ${next}`);
    } else if (code === "Blocked" || /quota|premium|allowance/i.test(message)) {
      throw new ModelError(
        "providerRefused",
        `The editor has blocked ${ref} (${message}). Check your plan, or pick another model.`,
      );
    } else
      throw Object.assign(new Error(message), {
        code: code === "NotFound" ? 404 : /\b([45]\d\d) \{/.exec(message)?.[1],
      });
  },
};

function messageOf(request: ModelRequest, message: ModelMessage): Message {
  if (message.role === "user")
    return { role: "user", parts: [{ type: "text", text: `\n\n${contentOf(message, request).text}` }] };
  if (message.role === "tool")
    return {
      role: "user",
      parts: [{ type: "toolResult", callId: message.callId, text: contentOf(message, request).text }],
    };
  const parts = message.parts.flatMap((part): Message["parts"] => {
    if (part.type === "toolCall")
      return [{ type: "toolCall", callId: part.call.callId, name: part.call.name, input: inputOf(part.call) }];
    return part.type === "text" && part.text.trim() ? [{ type: "text", text: part.text }] : [];
  });
  return { role: "assistant", parts };
}
