import { notify } from "../index.mjs";

export function alertTeam(transport, [lead, ...others], problem) {
  return notify(transport, lead, "Alert", problem, others, true);
}
