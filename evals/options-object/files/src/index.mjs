export { sendMail as notify } from "./mail.mjs";
export { welcome } from "./accounts/welcome.mjs";
export { remind } from "./billing/reminders.mjs";
export { alertTeam } from "./ops/alerts.mjs";
