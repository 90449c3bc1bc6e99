export function sendMail(transport, { to, subject, body, cc = [], isUrgent = false }) {
  return transport.deliver({ recipients: [to, ...cc], subject, body, priority: isUrgent ? "high" : "normal" });
}
