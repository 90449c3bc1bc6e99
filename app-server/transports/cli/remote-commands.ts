import { Option, type Command } from "commander";
import { Effort } from "../../../shared/protocol/model";
import { PermissionMode } from "../../../shared/protocol/permissions";
import type { StartServer } from "../../core/server";
import type { RemoteAction, RemoteOptions } from "./remote";

/** Declares the commands of `tiller remote`. Their code is loaded only when one of them runs. */
export function addRemoteCommands(program: Command, startServer: StartServer, exitWith: (code: number) => void): void {
  const remote = program
    .command("remote")
    .description("run a job on a server, in a copy of this project, and review what it changed");
  const add = (name: RemoteAction, description: string): Command =>
    remote
      .command(name)
      .description(description)
      .argument("<url>", "wss://…, or ws:// on loopback; the token is read from TILLER_TOKEN")
      .action(async function (this: Command) {
        const [url = "", argument] = this.args;
        exitWith(await (await import("./remote")).remote(startServer, name, url, argument, this.opts<RemoteOptions>()));
      });
  const latest = "the job's id (default: this project's latest job on that server)";

  add("run", "send the project, follow the job, and pull its changes")
    .argument("<prompt>", "what to do")
    .option("--until <command>", "make the prompt a goal, and keep working until this command passes")
    .option("--detach", "print the job's id and exit")
    .option("--model <model>", "one of the server's models")
    .addOption(new Option("--effort <effort>", "how hard the model thinks").choices(Effort.options))
    .addOption(new Option("--permission-mode <mode>", "what runs without asking").choices(PermissionMode.options));
  add("list", "list this project's jobs").option("--json", "print a JSON list");
  add("follow", "follow a job, answer its approvals, and pull its changes").argument("[job]", latest);
  add("pull", "bring what a job has changed so far into a review")
    .argument("[job]", latest)
    .option("--anew", "pull into a new review")
    .option("--json", "print one JSON object");
  add("stop", "stop a job; its changes can still be pulled").argument("[job]", latest);
  add("delete", "delete a job, with the changes that were not pulled").argument("<job>");
}
