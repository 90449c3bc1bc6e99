// `tiller machine list` and `forget`.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, TillerError } from "../../../shared/protocol/errors";
import { describePolicy } from "../../cluster/machine/access/policy";
import { pairingFile, readPairing, serverFolder, serverFolders, serverUrl } from "../../cluster/machine/pairing";
import { homeOf } from "../../platform/installation";
import { removeFile } from "../../platform/remove";

export function list(): void {
  const lines = serverFolders(homeOf(process.env)).flatMap((folder) => {
    try {
      const pairing = readPairing(folder);
      if (!pairing) return [];
      const { url, name, tenant, policy } = pairing;
      return `${url}, as ${name} of ${tenant}\n  ${describePolicy(policy)}\n  audit log: ${join(folder, "audit")}`;
    } catch (error) {
      return messageOf(error);
    }
  });
  console.log(lines.join("\n") || "This machine is paired with no server.");
}

/** Deletes only the pairing. The worktrees are kept, because they may hold work that exists nowhere else. */
export function forget(address: string): void {
  const url = serverUrl(address);
  const folder = serverFolder(homeOf(process.env), url);
  if (!existsSync(pairingFile(folder)))
    throw new TillerError("notFound", `This machine is not paired with ${url}. See tiller machine list.`);
  removeFile(pairingFile(folder));
  console.log(`Forgot the token and the policy for ${url}. Its worktrees and the audit log stay in ${folder}.`);
}
