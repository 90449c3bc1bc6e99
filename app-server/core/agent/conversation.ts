import type { SessionEvent } from "../../../shared/protocol/events";
import type { ToolDefinition } from "../../../shared/protocol/model";
import type { Message } from "../../../shared/protocol/turn";
import { hasSubstance } from "../../platform/models/reply";
import type { ModelMessage } from "../../platform/models/request";

/** The model's side of a session, folded from its log. What a request has carried never changes in a later one. */
export class Conversation {
  seq = 0;
  prompt: { system: string; tools: ToolDefinition[] } | undefined;
  readonly messages: ModelMessage[] = [];
  /** The latest text under each context key. */
  readonly context = new Map<string, string>();
  /** The version of each file that the model last read or wrote. */
  readonly files = new Map<string, string>();
  /** Every call so far, with its position among them. */
  readonly calls = new Map<string, number>();
  /** Messages from here on have not been answered. Context goes in before them, so the user has the last word. */
  private unanswered = 0;

  add(event: SessionEvent): void {
    this.seq = event.seq;
    switch (event.type) {
      case "prompt.prepared":
        this.prompt = { system: event.system, tools: event.tools };
        break;
      case "context.added":
        this.context.set(event.key, event.text);
        this.messages.splice(this.unanswered++, 0, {
          role: "user",
          text: tagged("context", { name: event.key }, event.text),
        });
        break;
      case "message.delivered":
        this.messages.push({ role: "user", text: textOf(event.message) });
        break;
      case "model.replied":
        this.addReply(event);
        break;
      case "tool.finished":
        this.addResult(event);
        break;
      case "changes.discarded":
        this.addDiscard(event.paths);
        break;
      case "turn.started":
      case "model.retrying":
        this.unanswered = this.messages.length;
        break;
      default:
    }
  }

  private addDiscard(paths: string[]): void {
    const text = `The user discarded your unapplied changes to: ${paths.join(", ")}. Read a file again before you rely on it.`;
    this.messages.push({ role: "user", text: tagged("context", { name: "review" }, text) });
  }

  private addReply({ model, parts }: SessionEvent<"model.replied">): void {
    for (const part of parts) if (part.type === "toolCall") this.calls.set(part.call.callId, this.calls.size);
    // Providers refuse a message with nothing in it, or with reasoning alone.
    if (hasSubstance(parts)) this.messages.push({ role: "assistant", model, parts });
    this.unanswered = this.messages.length;
  }

  /** Results of parallel calls are logged as they come, and sent in the order of the calls. */
  private addResult({ callId, output, status, file }: SessionEvent<"tool.finished">): void {
    if (file) this.files.set(file.path, file.version);
    const position = (id: string): number => this.calls.get(id) ?? 0;
    const after = this.messages.findLastIndex(
      (message) => message.role !== "tool" || position(message.callId) < position(callId),
    );
    // Cutting output to a limit can split a surrogate pair, and providers refuse JSON with half of one.
    this.messages.splice(after + 1, 0, { role: "tool", callId, text: output.toWellFormed(), isError: status !== "ok" });
    this.unanswered = this.messages.length;
  }
}

function textOf({ text, attachments }: Message): string {
  const attached = attachments.map(({ path, lines, text }) => tagged("attachment", { path, lines }, text));
  return [...attached, text].join("\n\n").toWellFormed();
}

/** The body cannot close its own tag, and so cannot pass for the words of the user. */
function tagged(tag: string, attributes: Record<string, string | undefined>, body: string): string {
  const pairs = Object.entries(attributes).flatMap(([name, value]) =>
    value ? [`${name}=${JSON.stringify(value)}`] : [],
  );
  return `<${tag} ${pairs.join(" ")}>\n${body.replaceAll(`</${tag}`, `<\\/${tag}`)}\n</${tag}>`;
}
