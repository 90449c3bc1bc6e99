import { readFile, realpath } from "node:fs/promises";
import { join, sep } from "node:path";

/** `urlPath` is as the client sent it, such as "/img/logo%20big.png". */
export async function readPublic(root, urlPath) {
  let name;
  try {
    name = decodeURIComponent(urlPath);
  } catch {
    return { status: 400 };
  }
  const file = join(root, name.endsWith("/") ? `${name}index.html` : name);
  try {
    const real = await realpath(file);
    if (!real.startsWith((await realpath(root)) + sep)) return { status: 404 };
    return { status: 200, body: await readFile(real, "utf8") };
  } catch {
    return { status: 404 };
  }
}
