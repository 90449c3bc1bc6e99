// From a signed delivery to a trigger.

import { verify } from "@octokit/webhooks-methods";
import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { TriggerContent } from "../../../../../shared/features/triggers/protocol";
import { describeIssues, isKind, messageOf, TillerError } from "../../../../../shared/protocol/errors";
import { textHead } from "../../../../../shared/util/truncate";
import { textOf } from "../../../../platform/environment/text";
import { ofPayload } from "./github/payloads";
import type { Delivery, Listener } from "./listener";
import { aborted, type SourceEvent, type SourceContext } from "./source-task";
import { quoteFieldsOf } from "./quote";

export async function serveWebhook(context: SourceContext, listener: Listener | undefined): Promise<void> {
  const { name, source, services, signal, show, emit } = context;
  const { kind, secretEnv: variable, secretCommand: command } = source;
  if (!variable && !command) {
    const otherwise = kind === "github" ? ", or `pollSeconds` to do without webhooks" : "";
    throw new TillerError(
      "invalidSettings",
      `It has no secret. Give it \`secretEnv\` or \`secretCommand\`${otherwise}.`,
    );
  }
  if (!listener) throw new TillerError("invalidSettings", "Nothing listens for webhooks. Set `triggers.listener`.");
  const secret = await services.models.keys.secret({ variable, command, setting: "secretCommand" }, signal);
  if (!secret)
    throw new TillerError("invalidSettings", `It has no secret: ${variable} was not set when the daemon started.`);

  listener.hooks.set(name, async (delivery) => {
    const { body, signature } = delivery;
    if (!body.length) throw new TillerError("invalidParams", "The body is empty.");
    if (!isUtf8(body)) throw new TillerError("invalidParams", "The body is not UTF-8.");
    if (!(await verify(secret, body.toString(), signature)))
      throw new TillerError(
        "authentication",
        "Invalid webhook signature: it does not match the body and this source's secret.",
      );
    return emit(await read(delivery, context));
  });
  show("Ready");
  await aborted(signal);
  listener.hooks.delete(name);
}

async function read({ body, headers }: Delivery, context: SourceContext): Promise<SourceEvent> {
  const { source } = context;
  try {
    const text = textOf(body);
    if (source.kind !== "github") {
      const content = TriggerContent.parse(JSON.parse(text));
      return { ...content, ...quoteFieldsOf(content.text) };
    }
    // The content type is not signed, so the format is detected from the body.
    const json = text.startsWith("payload=") ? (new URLSearchParams(text).get("payload") ?? "") : text;
    return await ofPayload(JSON.parse(json), String(headers["x-github-event"] ?? ""), {
      only: source.repository,
      isOnBranch: async (commit, branch) => (await branchesWith(commit, context)).includes(branch),
    });
  } catch (error) {
    if (error instanceof z.ZodError) throw new TillerError("invalidParams", textHead(describeIssues(error), 2000));
    if (error instanceof SyntaxError)
      throw new TillerError("invalidParams", `The body is not JSON: ${messageOf(error)}`);
    throw error;
  }
}

/**
 * The branches that contain the commit, among the clone's own and those fetched from `origin`. Any other remote may be
 * a fork.
 */
async function branchesWith(commit: string, { services, project }: SourceContext): Promise<string[]> {
  const args = ["for-each-ref", `--contains=${commit}`, "--format=%(refname)", "refs/heads", "refs/remotes/origin"];
  try {
    const refs = textOf(await services.environment.git({ cwd: project, args }));
    return refs.split("\n").map((ref) => ref.replace(/^refs\/(heads|remotes\/origin)\//, ""));
  } catch (error) {
    // The commit is not in the clone, or the project is not a repository.
    if (isKind(error, "gitFailed")) return [];
    throw error;
  }
}
