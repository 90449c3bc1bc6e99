import { readFile } from "node:fs/promises";
import { join } from "node:path";

/** `urlPath` is as the client sent it, such as "/img/logo%20big.png". */
export async function readPublic(root, urlPath) {
  if (urlPath.includes("../")) return { status: 404 };
  const name = decodeURIComponent(urlPath);
  const file = join(root, name.endsWith("/") ? `${name}index.html` : name);
  try {
    return { status: 200, body: await readFile(file, "utf8") };
  } catch {
    return { status: 404 };
  }
}
