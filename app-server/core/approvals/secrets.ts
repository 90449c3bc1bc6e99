import { basename, join } from "node:path";
import type { Environment } from "../../platform/environment/environment";
import { within } from "../../platform/environment/paths";
import { hasSecretName } from "../../platform/secrets/secret-files";
import type { FileCache } from "../../platform/settings/file-cache";
import { IGNORE_FILES } from "./special-paths";

/** Says why a file is secret: by its name, or because an ignore file of one of `folders` lists it. */
export async function loadSecrecy(
  environment: Environment,
  files: FileCache,
  folders: string[],
): Promise<(path: string) => string | undefined> {
  const lists: { folder: string; name: string; isListed: (inner: string) => boolean }[] = [];
  for (const folder of folders) {
    for (const name of IGNORE_FILES) {
      const isListed = await files.read(environment, join(folder, name), parseIgnoreFile);
      if (isListed) lists.push({ folder, name, isListed });
    }
  }
  return (path) => {
    if (hasSecretName(path)) return `${basename(path)} is named like a key or a secret`;
    const list = lists.find(({ folder, isListed }) => isListed(within(folder, path) ?? ""));
    return list && `${list.name} lists ${basename(path)}`;
  };
}

async function parseIgnoreFile(_file: string, text: string): Promise<(inner: string) => boolean> {
  const { default: ignore } = await import("ignore");
  const list = ignore({ allowRelativePaths: true }).add(
    text
      .normalize()
      .split(/\r\n?|\n/)
      .map((line) => line.trimStart()),
  );
  return (inner) => inner !== "" && list.ignores(inner.normalize());
}
