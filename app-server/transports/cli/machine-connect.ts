// `tiller machine connect`: lends folders to a server until it is told to end.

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
import { toldToEnd } from "../lifetime";

const FORGET_POLL_MS = 250;

export interface ConnectOptions extends PolicyOptions {
  code?: string;
}

export async function connect(address: string, { code, ...options }: ConnectOptions): Promise<void> {
  const [url, tillerHome] = [serverUrl(address), privateHome(process.env)];
  const folder = serverFolder(tillerHome, url);
  const pairing = readPairing(folder);
  const bearer = code?.trim() ?? pairing?.token;
  if (!bearer)
    throw new TillerError("invalidParams", `This machine is not paired with ${url}. Pass a code with --code.`);
  if (!/^[!-~]+$/.test(bearer)) throw new TillerError("invalidParams", "That is no pairing code. Copy it again.");
  const policy = policyFrom(options, pairing?.policy, tillerHome);
  const service = await startMachineService(policy, folder);
  // At once, or a narrower policy would be forgotten while the server is away.
  if (pairing) writePairing(folder, { ...pairing, policy });

  const { folders, commands, isReadOnly } = policy;
  const own = { protocol: MACHINE_PROTOCOL, version: build.version, platform: process.platform, home: service.home };
  const callee = new Callee(service.handle, (message) => link.send(message));
  const link: ServerLink = new ServerLink({
    ...{ url, bearer, hello: { ...own, folders, commands, isReadOnly } },
    onWelcome({ token, ...welcome }) {
      const [name, tenant] = [printable(welcome.name), printable(welcome.tenant)];
      if (token) writePairing(folder, { url, name, tenant, token, policy });
      console.log(`Connected as ${name} to ${url}, which ${describePolicy(policy)}.`);
    },
    onMessage: (message) => callee.receive(message),
    onConnectionError: (reason) => console.error(`No connection to ${url}: ${printable(reason)}. Trying again.`),
  });
  try {
    await Promise.race([toldToEnd(), link.run(), forgotten(folder)]);
  } finally {
    link.close();
    await service.close();
  }
}

/** Fails once `tiller machine forget` has deleted the pairing. */
function forgotten(folder: string): Promise<never> {
  const file = pairingFile(folder);
  return new Promise((_, reject) => {
    watchFile(file, { interval: FORGET_POLL_MS }, (_, before) => {
      if (before.ino && !existsSync(file)) reject(new TillerError("closed", "This server has been forgotten."));
    });
  });
}

/** A server's words must not steer the terminal. */
function printable(text: string): string {
  return textHead(text, 200).replace(/\p{C}/gu, "?");
}
