// `import { connect } from "tiller"`: the protocol, typed, with the server in the caller's own process.

import { connectInProcess, type OpenClient } from "./doors/in-process";
import { startServer } from "./main";

export { followSession } from "../shared/client/follow";
export { runTurn } from "../shared/client/run-turn";
export { TillerError } from "../shared/protocol/errors";

/** Starts a server on the user's store. `variables` are laid over the process's own. Call `close` when done. */
export async function connect(variables: NodeJS.ProcessEnv = {}): Promise<OpenClient> {
  return connectInProcess(await startServer({ kind: "oneShot", variables: { ...process.env, ...variables } }));
}
