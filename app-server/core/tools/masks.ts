// Handles masks in a tool's arguments. In the file that it came from, a mask stands for its value. Anywhere else it
// would either destroy a secret or spread it, so the call is refused.

import { textOf } from "../../platform/environment/text";
import { MASK, type Masker } from "../../platform/secrets/masker";
import { mayHoldCredentials } from "../../platform/secrets/secret-files";
import { ToolError, type Workspace } from "./tool";

const ASK_THE_USER = "If the value itself is needed, ask the user to put it there, or to run /reveal on its file.";

/** Learns the secrets of a file as it is now, which may be unsaved text. Returns the session's masker. */
export function maskerFor(
  { services: { secrets }, state }: Pick<Workspace, "services" | "state">,
  path: string,
  text: string,
): Masker {
  if (mayHoldCredentials(path)) secrets.learnText(path, text);
  return secrets.masker(state.revealed);
}

/** Returns the function that turns the masks in a text for this file into the values that the file has now. */
export function unmaskerFor(
  workspace: Workspace,
  { path, name }: { path: string; name: string },
  content: Uint8Array | string = "",
): (text: string) => string {
  let source: string | undefined;
  let values: Map<string, Set<string>> | undefined;

  function valueOf(mask: string): string {
    source ??= typeof content === "string" ? content : textOf(content);
    values ??= valuesByMask(workspace, path, source);
    const [value, other] = values.get(mask) ?? [];
    if (other !== undefined)
      throw new ToolError(`Nothing was changed: ${mask} stands for two values in ${name}. Edit around it.`);
    if (value !== undefined) return value;
    // The file may contain the mask's text literally, as a manual might.
    if (source.includes(mask)) return mask;
    const advice = "Read the file again if it has changed. Otherwise refer to the secret by a variable's name.";
    throw new ToolError(
      `Nothing was changed: ${mask} hides a secret that is not in ${name}, and a mask stands for its value only in the file that it came from. ${advice} ${ASK_THE_USER}`,
    );
  }
  return (text) => text.replace(MASK, valueOf);
}

/** Masks that the model saw before a file was revealed are still valid, so this uses the masker of all secrets. */
function valuesByMask(workspace: Workspace, path: string, source: string): Map<string, Set<string>> {
  maskerFor(workspace, path, source);
  const values = new Map<string, Set<string>>();
  for (const { mask, value } of workspace.services.secrets.masker().find(source))
    values.set(mask, (values.get(mask) ?? new Set<string>()).add(value));
  return values;
}

/** The model cannot see that a passage also occurs inside a masked value, which replacing it everywhere would break. */
export function requireNoMatchInSecret(masker: Masker, source: string, passage: string): void {
  for (const { start, end, mask } of masker.find(source)) {
    const from = Math.max(0, start - passage.length + 1);
    const near = source.slice(from, end + passage.length - 1);
    for (let at = near.indexOf(passage); at >= 0; at = near.indexOf(passage, at + 1)) {
      if (from + at > start || from + at + passage.length < end)
        throw new ToolError(`Nothing was changed: that would also change the value behind ${mask}. Quote more.`);
    }
  }
}

/** Guards a call that would pass its arguments to a program or a server, or save them permanently. */
export function refuseMasks(text: string): void {
  const [mask] = text.match(MASK) ?? [];
  if (!mask) return;
  const advice = "Refer to the secret by its variable or its file instead, as in $NAME or `set -a; . ./.env`.";
  throw new ToolError(
    `Not run: ${mask} hides a secret, and does not stand for its value here. ${advice} ${ASK_THE_USER}`,
  );
}
