import { sendMail } from "../mail.mjs";

export function welcome(transport, { email, name }) {
  return sendMail(transport, email, "Welcome", `Hello ${name}.`);
}
