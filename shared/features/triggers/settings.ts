import * as z from "zod";
import { PermissionMode } from "../../protocol/approval";
import { BaseUrl } from "../../protocol/model";
import { Path, Seconds } from "../../protocol/spec";
import { ThreadId } from "./thread-id";

const pattern = z.string().min(1).optional();
export const TriggerRule = z
  .strictObject({ type: pattern, sender: pattern, thread: pattern, text: pattern })
  .refine((rule) => Object.keys(rule).length > 0, "name a type, a sender, a thread or a text")
  .describe("All that it names must match, in any letter case. `*` is any text.");
export type TriggerRule = z.infer<typeof TriggerRule>;

export const TriggerSource = z
  .strictObject({
    kind: z
      .enum(["script", "github", "webhook", "schedule", "files", "editorTasks"])
      .optional()
      .describe("Default: `script`, for what `tiller trigger` sends under this name."),
    project: Path.optional().describe("The folder that it is about. Only `script` and `editorTasks` do without."),
    ignore: z.array(TriggerRule).max(200).optional(),
    only: z.array(TriggerRule).max(200).optional().describe("All else is ignored."),
    policy: z
      .string()
      .max(10_000)
      .optional()
      .describe("What deserves work, for the `min` model. `github` and `webhook` have a default. Empty: no judging."),
    permissionMode: PermissionMode.optional().describe(
      "The widest mode of a session that it wakes. Default: `default` for `github` and `webhook`, else no limit.",
    ),
    burstSeconds: z.number().min(0).max(600).optional().describe("The quiet that ends a burst. Default: 2, or 0.2."),
    perMinute: z.int().min(1).optional().describe("New triggers that pass the rules. Default: 600, or 3,000."),
    secretEnv: z.string().optional().describe("The variable with the webhook's secret."),
    secretCommand: z.string().optional().describe("A shell command that prints it."),
    repository: z
      .string()
      .regex(/^[\w.-]+\/[\w.-]+$/, "write OWNER/REPOSITORY")
      .optional()
      .describe("`github`: the only one that it speaks for."),
    pollSeconds: Seconds.optional().describe("`github`: ask this often, for a machine with no public address."),
    tokenEnv: z.string().optional().describe("`github`: the variable with a token for polling."),
    tokenCommand: z.string().optional().describe("A shell command that prints it. Default: `gh auth token`."),
    apiUrl: BaseUrl.optional().describe("Of GitHub Enterprise Server."),
    cron: z.string().optional().describe("`schedule`: such as `0 9 * * 1-5`."),
    at: z.string().optional().describe("`schedule`: once, such as `2027-01-05T09:00`."),
    timezone: z.string().optional().describe("Default: this machine's."),
    paths: z.array(z.string().min(1)).max(100).optional().describe("`files`: globs from the project."),
    text: z.string().max(20_000).optional().describe("`schedule` and `files`: what to do."),
    thread: ThreadId.optional().describe("`schedule` and `files`. Default: the source's name."),
  })
  .meta({ id: "TriggerSource" });
export type TriggerSource = z.infer<typeof TriggerSource>;

export const TriggerSettings = z.strictObject({
  listener: z
    .strictObject({
      port: z.int().min(0).max(65_535).describe("0 takes a free one."),
      host: z.string().optional().describe("Default: 127.0.0.1."),
    })
    .optional()
    .describe("For webhooks. Without it, nothing listens."),
  sources: z.record(z.string(), TriggerSource).optional(),
});
export type TriggerSettings = z.infer<typeof TriggerSettings>;
