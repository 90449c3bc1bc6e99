import { sendMail } from "../mail.mjs";

export function remind(transport, invoices) {
  const send = sendMail.bind(null, transport);
  return invoices.map(({ email, number, daysLate }) =>
    send(email, `Invoice ${number}`, "It is overdue.", undefined, daysLate > 30),
  );
}
