import { sendMail } from "../mail.mjs";

export function remind(transport, invoices) {
  const send = sendMail.bind(null, transport);
  return invoices.map(({ email, number, daysLate }) =>
    send({ to: email, subject: `Invoice ${number}`, body: "It is overdue.", isUrgent: daysLate > 30 }),
  );
}
