/** The body cannot close its own tag, and so cannot pass for the words of the user. */
export function tagged(tag: string, attributes: Record<string, string | undefined>, body: string): string {
  const pairs = Object.entries(attributes).flatMap(([name, value]) =>
    value ? [` ${name}=${JSON.stringify(value)}`] : [],
  );
  return `<${tag}${pairs.join("")}>\n${body.replaceAll(`</${tag}`, `<\\/${tag}`)}\n</${tag}>`;
}
