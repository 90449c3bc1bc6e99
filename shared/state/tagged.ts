/** Wraps text for the model in an XML tag. The body cannot close the tag, so it cannot pass for the user's own words. */
export function tagged(tag: string, attributes: Record<string, string | undefined>, body: string): string {
  const pairs = Object.entries(attributes).flatMap(([name, value]) =>
    value ? [` ${name}=${JSON.stringify(value)}`] : [],
  );
  return `<${tag}${pairs.join("")}>\n${body.replaceAll(`</${tag}`, `<\\/${tag}`)}\n</${tag}>`;
}
