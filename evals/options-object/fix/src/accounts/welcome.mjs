import { sendMail } from "../mail.mjs";

export function welcome(transport, { email, name }) {
  return sendMail(transport, { to: email, subject: "Welcome", body: `Hello ${name}.` });
}
