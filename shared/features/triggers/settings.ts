import * as z from "zod";
import { BaseUrl } from "../../protocol/model";
import { PermissionMode } from "../../protocol/permissions";
import { Path, Seconds } from "../../protocol/spec";
import { ThreadId } from "./thread-id";

const pattern = z.string().min(1).optional();
export const TriggerRule = z
  .strictObject({ type: pattern, sender: pattern, thread: pattern, text: pattern })
  .refine((rule) => Object.keys(rule).length > 0, "name a type, a sender, a thread or a text")
  .describe("A rule matches if all of its fields match, in any letter case. `*` matches any text.");
export type TriggerRule = z.infer<typeof TriggerRule>;

/** It has no `text`, because anyone can write "urgent". */
const UrgencyRule = z
  .strictObject({ type: pattern, sender: pattern, thread: pattern })
  .refine((rule) => Object.keys(rule).length > 0, "name a type, a sender or a thread");

export const TriggerSource = z
  .strictObject({
    kind: z
      .enum(["script", "github", "webhook", "schedule", "files", "editorTasks"])
      .optional()
      .describe(
        "The kind of source. Default: `script`, which takes what `tiller trigger` sends under this source's name.",
      ),
    project: Path.optional().describe(
      "The project's folder. It is required for all kinds but `script` and `editorTasks`.",
    ),
    paused: z
      .boolean()
      .optional()
      .describe(
        "A paused source starts no work, and does not catch up when it is resumed. What is sent to it is recorded as ignored.",
      ),
    ignore: z.array(TriggerRule).max(200).optional(),
    only: z.array(TriggerRule).max(200).optional().describe("A trigger that matches none of these rules is ignored."),
    policy: z
      .string()
      .max(10_000)
      .optional()
      .describe(
        "Describe which triggers deserve work, for the `min` model to judge. `github` and `webhook` have a default. An empty text turns judging off.",
      ),
    permissionMode: PermissionMode.optional().describe(
      "The most permissive mode of a session that the source wakes. Default: `default` for `github` and `webhook`, and no limit for other kinds.",
    ),
    urgent: z
      .union([z.boolean(), z.array(UrgencyRule).max(200)])
      .optional()
      .describe(
        "Which triggers reach a session in the middle of a long call: all, none, or those that match a rule. Default: all of a `script` source that has no `permissionMode`, and otherwise none.",
      ),
    burstSeconds: z
      .number()
      .min(0)
      .max(600)
      .optional()
      .describe(
        "A burst of triggers ends when the source has been quiet for this long. Default: 2 for `github` and `webhook`, and 0.2 for other kinds.",
      ),
    perMinute: z
      .int()
      .min(1)
      .optional()
      .describe(
        "The number of new triggers that may pass the rules in a minute. Default: 600 for `github` and `webhook`, and 3,000 for other kinds.",
      ),
    secretEnv: z.string().optional().describe("The environment variable that holds the webhook's secret."),
    secretCommand: z.string().optional().describe("A shell command that prints the webhook's secret."),
    repository: z
      .string()
      .regex(/^[\w.-]+\/[\w.-]+$/, "write OWNER/REPOSITORY")
      .optional()
      .describe("A `github` source accepts events only from this repository."),
    pollSeconds: Seconds.optional().describe(
      "A `github` source polls at this interval, which suits a machine with no public address.",
    ),
    tokenEnv: z
      .string()
      .optional()
      .describe("The environment variable that holds the token with which a `github` source polls."),
    tokenCommand: z
      .string()
      .optional()
      .describe("A shell command that prints the token for polling. Default: `gh auth token`."),
    apiUrl: BaseUrl.optional().describe("The API address of a GitHub Enterprise Server."),
    cron: z.string().optional().describe("A `schedule` source fires on this cron expression, such as `0 9 * * 1-5`."),
    at: z.string().optional().describe("A `schedule` source fires once at this time, such as `2027-01-05T09:00`."),
    timezone: z.string().optional().describe("The time zone of a `schedule` source. Default: this machine's."),
    paths: z
      .array(z.string().min(1))
      .max(100)
      .optional()
      .describe("A `files` source watches these globs, which are relative to the project."),
    text: z
      .string()
      .max(20_000)
      .optional()
      .describe("The text of a `schedule` or `files` source's triggers, which says what to do."),
    thread: ThreadId.optional().describe(
      "The thread of a `schedule` or `files` source's triggers. Default: the source's name.",
    ),
  })
  .meta({ id: "TriggerSource" });
export type TriggerSource = z.infer<typeof TriggerSource>;

export const TriggerSettings = z.strictObject({
  listener: z
    .strictObject({
      port: z.int().min(0).max(65_535).describe("The port to listen on. With 0, a free port is chosen."),
      host: z.string().optional().describe("The address to listen on. Default: 127.0.0.1."),
    })
    .optional()
    .describe("The listener receives webhooks. Without this setting, Tiller does not listen for them."),
  sources: z.record(z.string(), TriggerSource).optional(),
});
export type TriggerSettings = z.infer<typeof TriggerSettings>;
