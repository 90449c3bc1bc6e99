import type { Command } from "commander";
import { join, resolve } from "node:path";
import type { Caps } from "../../cluster/database/tenants";
import { copyStore } from "../../cluster/server";
import type { StartServer } from "../../core/server";
import { homeOf } from "../../platform/installation";
import { numberFrom } from "../option-values";
import { GRACE_SECONDS } from "../rpc/drain";
import type { WorkerOptions } from "./worker";

function orNone(parse: (typed: string) => number): (typed: string) => number {
  return (typed) => (typed.toLowerCase() === "none" ? Infinity : parse(typed));
}

export function addClusterCommands(program: Command, startServer: StartServer): void {
  program
    .command("worker")
    .description("take the steps of a team's sessions, from the PostgreSQL of TILLER_DATABASE_URL")
    .option("--jobs <number>", "sessions to hold at once (default: 200)", numberFrom(1))
    .option("--grace <seconds>", `after SIGTERM, for the steps under way (default: ${GRACE_SECONDS})`, numberFrom(0))
    .option("--port <port>", "answer /healthz and /readyz here", numberFrom(0))
    .option("--host <address>", "for --port", "127.0.0.1")
    .action(async (options: WorkerOptions) => (await import("./worker")).runWorker(startServer, options));

  const store = program.command("store").description("recover the store of sessions, or move it to a team's server");
  store
    .command("restore")
    .description("go back to the latest backup; the present store is set aside")
    .action(async () => console.log(await (await import("./store")).recoverStore("restore")));
  store
    .command("reset")
    .description("start with no sessions; the present store is set aside")
    .action(async () => console.log(await (await import("./store")).recoverStore("reset")));
  store
    .command("copy")
    .description("copy a SQLite store to the PostgreSQL of TILLER_DATABASE_URL; it can be run again")
    .option("--from <file>", "default: tiller.db in TILLER_HOME")
    .option("--to <tenant/machine>", "default: the operator's own sessions")
    .action(async ({ from = join(homeOf(process.env), "tiller.db"), to }: { from?: string; to?: string }) =>
      console.log(JSON.stringify(await copyStore(resolve(from), process.env.TILLER_DATABASE_URL, to))),
    );

  const tenant = program.command("tenant").description("the tenants of a team's server, and their tokens");
  tenant
    .command("add")
    .description('add a tenant, or change its caps; "none" lifts one')
    .argument("<name>")
    .option("--tokens <number>", "model tokens in a day", orNone(numberFrom(1)))
    .option("--usd <number>", "dollars in a day", orNone(numberFrom(0.01, { isWhole: false })))
    .option(
      "--steps <number>",
      "sessions that take a step at once, for each machine on each worker",
      orNone(numberFrom(1)),
    )
    .option("--machines <number>", "machines that it may pair", orNone(numberFrom(0)))
    .action(async (name: string, caps: Caps) => (await import("./tenants")).add(name, caps));
  tenant
    .command("list")
    .description("print the tenants, their caps and their tokens' ids as JSON")
    .action(async () => (await import("./tenants")).list());
  tenant
    .command("token")
    .description("make a token, which is shown this once")
    .argument("<tenant>")
    .argument("[label]", "whose it is", "")
    .action(async (name: string, label: string) => (await import("./tenants")).token(name, label));
  tenant
    .command("revoke")
    .description("revoke a token, and cut its connections")
    .argument("<id>")
    .action(async (id: string) => (await import("./tenants")).revoke(id));
}
