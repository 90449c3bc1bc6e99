// Handles a server's calls on this machine. Each is written to the audit log, validated, checked against its lease's
// epoch, and then run under the owner's policy.

import { realpathSync } from "node:fs";
import { join } from "node:path";
import { problemOf, TillerError } from "../../../../shared/protocol/errors";
import { KeyedMutex } from "../../../../shared/util/keyed-mutex";
import { privateFolder } from "../../../platform/installation";
import type { CallHandler } from "../../relay/callee";
import type { Fence } from "../../relay/messages";
import { appendToAuditLog } from "./audit";
import { PathChecker } from "./path-checker";
import { checkCall } from "./calls";
import { CommandsOnce } from "./commands-once";
import { sharedEnvironment } from "./environment";
import { runCheckedCall } from "./checked-call";
import { dropOldFiles, DurableMap } from "./durable-map";
import type { Policy } from "./policy";

const DAY_MS = 86_400_000;
const KEPT_MS = 30 * DAY_MS;

export interface MachineService {
  /** Of the folder that this machine keeps for the server, the only part that the server can see. */
  home: string;
  handle: CallHandler;
  close(): Promise<void>;
}

export async function startMachineService(policy: Policy, folder: string): Promise<MachineService> {
  const home = realpathSync.native(privateFolder(folder, "home"));
  const log = join(folder, "audit");
  const results = join(folder, "commands");
  const epochs = join(folder, "epochs");
  const tidy = (): void => [log, results, epochs].forEach((one) => dropOldFiles(one, KEPT_MS));
  tidy();
  setInterval(tidy, DAY_MS).unref();

  const pathChecker = new PathChecker(policy, home);
  const environment = await sharedEnvironment(policy, home, pathChecker);
  const commands = new CommandsOnce(environment, new DurableMap(results));
  const fences = new DurableMap<number>(epochs);
  const mutex = new KeyedMutex();
  return {
    home,
    async handle({ id, method, args, fence }, control) {
      // The call is logged first, so that nothing is done that could not be logged.
      appendToAuditLog(log, { id, method, args, ...fence });
      try {
        const call = checkCall(method, args);
        if (fence) requireCurrentEpoch(fences, fence);
        const run = (): Promise<unknown> => runCheckedCall(call, control, { environment, pathChecker, commands });
        return await (policy.commands === "off" ? mutex.run("calls", run) : run());
      } catch (error) {
        appendToAuditLog(log, { id, problem: problemOf(error) });
        throw error;
      }
    },
    close: () => commands.close().finally(() => environment.close()),
  };
}

/** Refuses a call whose lease epoch is lower than the highest that this machine has seen for the session. */
function requireCurrentEpoch(fences: DurableMap<number>, { sessionId, epoch }: Fence): void {
  const highest = fences.get(sessionId) ?? -Infinity;
  if (epoch < highest) throw new TillerError("forbidden", "Another worker node has taken this session over.");
  if (epoch > highest) fences.set(sessionId, epoch);
}
