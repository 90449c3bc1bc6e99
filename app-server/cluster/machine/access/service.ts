// What a server's calls go through on this machine: the audit log, their shape, the fence and the owner's policy.

import { realpathSync } from "node:fs";
import { join } from "node:path";
import { problemOf, TillerError } from "../../../../shared/protocol/errors";
import { KeyedMutex } from "../../../../shared/util/keyed-mutex";
import { privateFolder } from "../../../platform/installation";
import type { Handle } from "../../relay/callee";
import type { Fence } from "../../relay/messages";
import { audit } from "./audit";
import { Bounds } from "./bounds";
import { checkCall } from "./calls";
import { CommandsOnce } from "./commands-once";
import { lentEnvironment } from "./environment";
import { guarded } from "./guard";
import { dropOldFiles, Journal } from "./journal";
import type { Policy } from "./policy";

const DAY_MS = 86_400_000;
const KEPT_MS = 30 * DAY_MS;

export interface Service {
  /** The one part of the server's folder that the server sees. */
  home: string;
  handle: Handle;
  close(): Promise<void>;
}

export async function startService(policy: Policy, folder: string): Promise<Service> {
  const home = realpathSync.native(privateFolder(folder, "home"));
  const [log, results, epochs] = [join(folder, "audit"), join(folder, "commands"), join(folder, "epochs")];
  const tidy = (): void => [log, results, epochs].forEach((one) => dropOldFiles(one, KEPT_MS));
  tidy();
  setInterval(tidy, DAY_MS).unref();

  const bounds = new Bounds(policy, home);
  const environment = await lentEnvironment(policy, home, bounds);
  const commands = new CommandsOnce(environment, new Journal(results));
  const fences = new Journal<number>(epochs);
  const mutex = new KeyedMutex();
  return {
    home,
    async handle({ id, method, args, fence }, control) {
      // First, so that nothing is done that could not be logged.
      audit(log, { id, method, args, ...fence });
      try {
        const call = checkCall(method, args);
        if (fence) passFence(fences, fence);
        const run = (): Promise<unknown> => guarded(call, control, { environment, bounds, commands });
        return await (policy.commands === "off" ? mutex.run("calls", run) : run());
      } catch (error) {
        audit(log, { id, problem: problemOf(error) });
        throw error;
      }
    },
    close: () => commands.close().finally(() => environment.close()),
  };
}

function passFence(fences: Journal<number>, { sessionId, epoch }: Fence): void {
  const highest = fences.get(sessionId) ?? -Infinity;
  if (epoch < highest) throw new TillerError("forbidden", "Another worker has taken this session over.");
  if (epoch > highest) fences.set(sessionId, epoch);
}
