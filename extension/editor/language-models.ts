// Lets the server use the editor's own language models, such as those of a Copilot subscription.

import * as vscode from "vscode";
import type { Client } from "../../shared/client/client";
import type { EditorChat, EditorModelHandlers, EditorReplyPart } from "../../shared/protocol/editor-models";
import { messageOf } from "../../shared/protocol/errors";
import { t } from "../l10n";

/** Tells the server which models this window has. Asking for the list needs no consent, unlike using a model. */
export async function offerModels(client: Client): Promise<void> {
  const models = (await vscode.lm.selectChatModels()).map((model) => {
    return { id: idOf(model), name: model.name, maxInputTokens: model.maxInputTokens };
  });
  await client.request("editor/offerModels", { models });
}

export function modelHandlers(client: Client): EditorModelHandlers {
  const openChats = new Map<string, vscode.CancellationTokenSource>();
  return {
    async "editor/chat"({ chatId, ...chat }) {
      const source = new vscode.CancellationTokenSource();
      openChats.set(chatId, source);
      try {
        for await (const part of replyTo(chat, source.token)) await client.request("editor/chatPart", { chatId, part });
        return {};
      } catch (error) {
        // If the server has gone, nobody would read the rest of the reply.
        source.cancel();
        const code = error instanceof vscode.LanguageModelError ? error.code : undefined;
        return { error: { code, message: messageOf(error) } };
      } finally {
        openChats.delete(chatId);
        source.dispose();
      }
    },

    async "editor/cancelChat"({ chatId }) {
      openChats.get(chatId)?.cancel();
      return {};
    },
  };
}

async function* replyTo(chat: EditorChat, token: vscode.CancellationToken): AsyncGenerator<EditorReplyPart> {
  const model = (await vscode.lm.selectChatModels()).find((candidate) => idOf(candidate) === chat.model);
  if (!model) throw vscode.LanguageModelError.NotFound(t("The editor no longer has this model."));
  const options = { tools: chat.tools, justification: t("Tiller works on your tasks with this model.") };
  const { stream } = await model.sendRequest(chat.messages.map(toEditorMessage), options, token);
  for await (const part of stream) {
    if (part instanceof vscode.LanguageModelTextPart) yield { type: "text", text: part.value };
    if (part instanceof vscode.LanguageModelToolCallPart)
      yield { type: "toolCall", callId: part.callId, name: part.name, input: part.input };
  }
}

function toEditorMessage({ role, parts }: EditorChat["messages"][number]): vscode.LanguageModelChatMessage {
  const content = parts.map((part) => {
    if (part.type === "toolCall") return new vscode.LanguageModelToolCallPart(part.callId, part.name, part.input ?? {});
    const text = new vscode.LanguageModelTextPart(part.text);
    return part.type === "text" ? text : new vscode.LanguageModelToolResultPart(part.callId, [text]);
  });
  const { User, Assistant } = vscode.LanguageModelChatMessageRole;
  return new vscode.LanguageModelChatMessage(role === "user" ? User : Assistant, content);
}

function idOf({ vendor, id }: vscode.LanguageModelChat): string {
  return `${vendor}/${id}`;
}
