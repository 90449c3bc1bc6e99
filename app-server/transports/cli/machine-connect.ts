// `tiller machine connect` shares folders with a team server until the process is stopped.

import { existsSync, watchFile } from "node:fs";
import { MACHINE_PROTOCOL } from "../../../shared/features/machines/protocol";
import { TillerError } from "../../../shared/protocol/errors";
import { textHead } from "../../../shared/util/truncate";
import { describePolicy, policyFrom, type PolicyOptions } from "../../cluster/machine/access/policy";
import { startMachineService } from "../../cluster/machine/access/service";
import { pairingFile, readPairing, serverFolder, serverUrl, writePairing } from "../../cluster/machine/pairing";
import { ServerLink } from "../../cluster/machine/server-link";
import { Callee } from "../../cluster/relay/callee";
import { build, privateHome } from "../../platform/installation";
import { terminationRequested } from "../lifetime";

const FORGET_POLL_MS = 250;

export interface ConnectOptions extends PolicyOptions {
  code?: string;
}

export async function connect(address: string, { code, ...options }: ConnectOptions): Promise<void> {
  const url = serverUrl(address);
  const tillerHome = privateHome(process.env);
  const folder = serverFolder(tillerHome, url);
  const pairing = readPairing(folder);
  const bearer = code?.trim() ?? pairing?.token;
  if (!bearer)
    throw new TillerError("invalidParams", `This machine is not paired with ${url}. Pass a code with --code.`);
  if (!/^[!-~]+$/.test(bearer)) throw new TillerError("invalidParams", "Invalid pairing code. Copy it again.");
  const policy = policyFrom(options, pairing?.policy, tillerHome);
  const service = await startMachineService(policy, folder);
  // The policy is saved before connecting. Otherwise a stricter policy would be lost if the server is unreachable.
  if (pairing) writePairing(folder, { ...pairing, policy });

  const { folders, commands, isReadOnly } = policy;
  const own = { protocol: MACHINE_PROTOCOL, version: build.version, platform: process.platform, home: service.home };
  const callee = new Callee(service.handle, (message) => link.send(message));
  const link: ServerLink = new ServerLink({
    url,
    bearer,
    hello: { ...own, folders, commands, isReadOnly },
    onWelcome({ token, ...welcome }) {
      const name = printable(welcome.name);
      const tenant = printable(welcome.tenant);
      if (token) writePairing(folder, { url, name, tenant, token, policy });
      console.log(`Connected as ${name} to ${url}, which ${describePolicy(policy)}.`);
    },
    onMessage: (message) => callee.receive(message),
    onConnectionError: (reason) => console.error(`No connection to ${url}: ${printable(reason)}. Trying again.`),
  });
  try {
    await Promise.race([terminationRequested(), link.run(), rejectWhenForgotten(folder)]);
  } finally {
    link.close();
    await service.close();
  }
}

/** Rejects once `tiller machine forget` has deleted the pairing. */
function rejectWhenForgotten(folder: string): Promise<never> {
  const file = pairingFile(folder);
  return new Promise((_, reject) => {
    watchFile(file, { interval: FORGET_POLL_MS }, (_, before) => {
      if (before.ino && !existsSync(file)) reject(new TillerError("closed", "This server has been forgotten."));
    });
  });
}

/** Replaces control characters, so that text from a server cannot control the terminal. */
function printable(text: string): string {
  return textHead(text, 200).replace(/\p{C}/gu, "?");
}
