import { notify } from "../index.mjs";

export function alertTeam(transport, [lead, ...others], problem) {
  return notify(transport, { to: lead, subject: "Alert", body: problem, cc: others, isUrgent: true });
}
