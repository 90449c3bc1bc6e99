import { Command, Option } from "commander";
import { MachineHello } from "../../../shared/features/machines/protocol";
import { collect } from "../option-values";
import type { ConnectOptions } from "./machine-connect";

export function addMachineCommand(program: Command): void {
  const machine = program.command("machine").description("share folders of this machine with a team server");
  const commands = new Option("--commands <mode>", "how the server's commands run (default: sandboxed)");
  machine
    .command("connect")
    .description("connect to the server, and share folders until stopped; with no options, the last ones are reused")
    .argument("<url>", "the server's address, such as wss://tiller.example.com")
    .option("--code <code>", "a pairing code from the server, needed the first time")
    .option("--folder <folder>", "a folder that the server may work in; may be repeated", collect)
    .addOption(commands.choices(MachineHello.shape.commands.options))
    .option("--read-only", "do not let the server change anything in the folders")
    .option("--network", "let sandboxed commands use this machine's network")
    .option(
      "--readable <folder>",
      "another folder that the server may read, such as a toolchain; may be repeated",
      collect,
    )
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
