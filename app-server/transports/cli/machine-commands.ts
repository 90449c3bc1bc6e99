import { Command, Option } from "commander";
import { MachineHello } from "../../../shared/features/machines/protocol";
import { collect } from "../option-values";
import type { ConnectOptions } from "./machine-connect";

export function addMachineCommand(program: Command): void {
  const machine = program.command("machine").description("lend folders of this machine to a team's server");
  const commands = new Option("--commands <mode>", "how the server's commands run (default: sandboxed)");
  machine
    .command("connect")
    .description("dial the server, and serve it until stopped; with no options, as the last time")
    .argument("<url>", "such as wss://tiller.example.com")
    .option("--code <code>", "the first time: a pairing code from the server")
    .option("--folder <folder>", "one that the server may work in; may be repeated", collect)
    .addOption(commands.choices(MachineHello.shape.commands.options))
    .option("--read-only", "let nothing in the folders be changed")
    .option("--network", "give sandboxed commands this machine's network")
    .option("--readable <folder>", "one that may be read too, such as a toolchain; may be repeated", collect)
    .action(async (url: string, options: ConnectOptions) => (await import("./machine-connect")).connect(url, options));
  machine
    .command("list")
    .description("list the servers that this machine is paired with, and what each may do")
    .action(async () => (await import("./machine-servers")).list());
  machine
    .command("forget")
    .description("delete the token and the policy for a server")
    .argument("<url>")
    .action(async (url: string) => (await import("./machine-servers")).forget(url));
}
