import type { Command } from "commander";
import { join, resolve } from "node:path";
import type { Caps } from "../../cluster/database/tenants";
import { copyStore } from "../../cluster/server";
import type { StartServer } from "../../core/server";
import { homeOf } from "../../platform/installation";
import { numberAtLeast } from "../option-values";
import { GRACE_SECONDS } from "../rpc/drain";
import type { WorkerOptions } from "./worker";

function orNone(parse: (typed: string) => number): (typed: string) => number {
  return (typed) => (typed.toLowerCase() === "none" ? Infinity : parse(typed));
}

export function addClusterCommands(program: Command, startServer: StartServer): void {
  program
    .command("worker")
    .description("run a worker node of a team server, on the PostgreSQL database in TILLER_DATABASE_URL")
    .option("--jobs <number>", "the number of sessions to run at once (default: 200)", numberAtLeast(1))
    .option(
      "--grace <seconds>",
      `how long running steps may take to finish after SIGTERM (default: ${GRACE_SECONDS})`,
      numberAtLeast(0),
    )
    .option("--port <port>", "serve /healthz and /readyz on this port", numberAtLeast(0))
    .option("--host <address>", "the address that --port listens on", "127.0.0.1")
    .action(async (options: WorkerOptions) => (await import("./worker")).runWorker(startServer, options));

  const store = program.command("store").description("recover the store of sessions, or copy it to a team server");
  store
    .command("restore")
    .description("restore the latest backup, and move the current store aside")
    .action(async () => console.log(await (await import("./store")).recoverStore("restore")));
  store
    .command("reset")
    .description("start fresh with no sessions, and move the current store aside")
    .action(async () => console.log(await (await import("./store")).recoverStore("reset")));
  store
    .command("copy")
    .description("copy a SQLite store to the PostgreSQL database in TILLER_DATABASE_URL; safe to run again")
    .option("--from <file>", "the store to copy (default: tiller.db in TILLER_HOME)")
    .option("--to <tenant/machine>", "whose sessions they become (default: the operator's own)")
    .action(async ({ from = join(homeOf(process.env), "tiller.db"), to }: { from?: string; to?: string }) =>
      console.log(JSON.stringify(await copyStore(resolve(from), process.env.TILLER_DATABASE_URL, to))),
    );

  const tenant = program.command("tenant").description("manage the tenants of a team server, and their tokens");
  tenant
    .command("add")
    .description('add a tenant, or change its caps; the value "none" removes a cap')
    .argument("<name>")
    .option("--tokens <number>", "the cap on model tokens per day", orNone(numberAtLeast(1)))
    .option("--usd <number>", "the cap on dollars per day", orNone(numberAtLeast(0.01, { isWhole: false })))
    .option(
      "--steps <number>",
      "the cap on sessions that run a step at once, for each machine on each worker node",
      orNone(numberAtLeast(1)),
    )
    .option("--machines <number>", "the cap on paired machines", orNone(numberAtLeast(0)))
    .action(async (name: string, caps: Caps) => (await import("./tenants")).add(name, caps));
  tenant
    .command("list")
    .description("print the tenants, their caps and their tokens' ids as JSON")
    .action(async () => (await import("./tenants")).list());
  tenant
    .command("token")
    .description("create a token, which is shown only once")
    .argument("<tenant>")
    .argument("[label]", "a note on who uses the token", "")
    .action(async (name: string, label: string) => (await import("./tenants")).token(name, label));
  tenant
    .command("revoke")
    .description("revoke a token, and close its connections")
    .argument("<id>")
    .action(async (id: string) => (await import("./tenants")).revoke(id));
}
