import { randomUUID } from "node:crypto";
import { TillerError } from "../../../shared/protocol/errors";
import type { Params } from "../../../shared/protocol/methods";
import type { StartServer } from "../../core/server";
import { withClient } from "./open";
import { readPipedInput } from "./piped-input";

export interface TriggerOptions extends Partial<
  Pick<Params<"trigger/ingest">, "id" | "type" | "sender" | "url" | "check">
> {
  source: string;
  thread?: string;
  json?: boolean;
}

/** The trigger is always sent to the daemon, because the work that it starts outlives this process. */
export async function trigger(
  startServer: StartServer,
  argument: string | undefined,
  { json, thread: threadId, id = randomUUID(), ...fields }: TriggerOptions,
): Promise<void> {
  const text = argument ?? (await readPipedInput(true));
  if (!text.trim()) throw new TillerError("invalidParams", "Say what happened: as an argument, or on standard input.");
  const isOwn = Boolean(process.env.TILLER_CHILD);
  const receipt = await withClient(startServer, { attach: true }, ({ client }) =>
    client.request("trigger/ingest", { ...fields, cwd: process.cwd(), id, threadId, text, isOwn }),
  );
  const { triggerId, isRepeat, fate } = receipt;
  console.log(
    json ? JSON.stringify(receipt) : `trigger:${triggerId} ${isRepeat ? "was there already, and is" : "is"} ${fate}.`,
  );
}
