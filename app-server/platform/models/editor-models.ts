import { randomUUID } from "node:crypto";
import type {
  EditorChat,
  EditorChatOutcome,
  EditorModel,
  EditorReplyPart,
} from "../../../shared/protocol/editor-models";
import type { AskEditor } from "../environment/editors";

/** Resolves with undefined if the window closes first, or `signal` aborts. */
export type AskEditorModel = (
  chat: EditorChat,
  onPart: (part: EditorReplyPart) => void,
  signal: AbortSignal,
) => Promise<EditorChatOutcome | undefined>;

/** Editors list their models in no useful order. These kinds are good at agents' work, and not the dearest. */
const BEST_FIRST = [/claude-sonnet/, /gpt-[5-9](?!.*(mini|nano|luna))/, /./];

interface Offer {
  models: EditorModel[];
  ask: AskEditor;
}

/** The language models that connected editor windows offer. A request goes to the window that offered its model last. */
export class EditorModels {
  private readonly offers = new Set<Offer>();
  private readonly openChats = new Map<string, (part: EditorReplyPart) => void>();

  /** Returns what withdraws the offer. */
  offer(models: EditorModel[], ask: AskEditor): () => void {
    const offer = { models, ask };
    this.offers.add(offer);
    return () => this.offers.delete(offer);
  }

  /** The first is the one to suggest. */
  list(): EditorModel[] {
    const byId = new Map([...this.offers].flatMap(({ models }) => models.map((model) => [model.id, model])));
    const rankOf = ({ id }: EditorModel): number => BEST_FIRST.findIndex((pattern) => pattern.test(id));
    const newestFirst = (a: EditorModel, b: EditorModel): number => b.id.localeCompare(a.id, "en", { numeric: true });
    return [...byId.values()].sort((a, b) => rankOf(a) - rankOf(b) || newestFirst(a, b));
  }

  find(id: string): { model: EditorModel; ask: AskEditorModel } | undefined {
    for (const { models, ask } of [...this.offers].reverse()) {
      const model = models.find((candidate) => candidate.id === id);
      if (model) return { model, ask: (...request) => this.chat(ask, ...request) };
    }
    return undefined;
  }

  /** A part of a chat that has been cancelled is dropped. */
  receive(chatId: string, part: EditorReplyPart): void {
    this.openChats.get(chatId)?.(part);
  }

  private async chat(
    ask: AskEditor,
    ...[chat, onPart, signal]: Parameters<AskEditorModel>
  ): ReturnType<AskEditorModel> {
    const chatId = randomUUID();
    const cancelled = new Promise<undefined>((resolve) => signal.addEventListener("abort", () => resolve(undefined)));
    signal.throwIfAborted();
    this.openChats.set(chatId, onPart);
    const answer = await Promise.race([ask("editor/chat", { chatId, ...chat }), cancelled]).finally(() =>
      this.openChats.delete(chatId),
    );
    if (signal.aborted) ask("editor/cancelChat", { chatId }).catch(() => undefined);
    if (answer === undefined) return undefined;
    const { editorModelRequests } = await import("../../../shared/protocol/editor-models");
    return editorModelRequests["editor/chat"].result.parse(answer);
  }
}
