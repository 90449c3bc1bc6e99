// A project with initiative turned on. The test makes the rounds, beside those of the server's timer.

import { startRouter } from "./router";
import { say } from "./tiller";

export const json = (value) => say(JSON.stringify(value));

export async function startInitiative(scripts, chosen = {}, options = {}) {
  const app = await startRouter(scripts, options);
  const call = (method, more = {}) => app.request(method, { cwd: app.project, ...more });
  await call("initiative/configure", { enabled: true, cooldownSeconds: 0, ...chosen });
  return { ...app, call, tick: () => call("initiative/tick"), status: () => call("initiative/get") };
}
