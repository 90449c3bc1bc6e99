// Asks a language server which errors the edits have added. It is shown the files as they are, and then, only if there
// are errors, as they were. So nothing has to be known before an edit, and a server can start after it.

import { parse } from "node:path";
import type { ToolContext } from "../../../core/tools/tool";
import type { TextDocument } from "../../../platform/environment/language-servers/calls";
import { dependentsOf, moduleNameOf } from "./dependents";
import { withoutKnown, type EditedFile, type Problem } from "./problems";
import { documentsAt, type Server } from "./servers";
import { withoutSetupErrors } from "./setup-errors";

interface NewErrors {
  problems: Problem[];
  /** The files that have them, as they were checked. */
  documents: TextDocument[];
}

interface Options {
  isLeftToEditor: (file: EditedFile) => boolean;
  isUrgent: () => boolean;
}

/**
 * Yields the errors in the edited files, and then those together with the errors in the files that use them, which take
 * longer. Null means that no server can be spared for now.
 */
export async function* newErrors(
  context: ToolContext,
  server: Server,
  files: EditedFile[],
  { isLeftToEditor, isUrgent }: Options,
): AsyncGenerator<NewErrors | null> {
  const edited = files.flatMap(({ path, now }) => (now === null ? [] : { path, text: now }));
  // A file that is new is on the disk by now, and an empty one is the nearest that a server can be shown to none.
  const originals = files.map(({ path, before }) => ({ path, text: before ?? "" }));

  // A server finds modules on the disk, so the import of a deleted file fails even while that file's old text is shown.
  const deletedNames = files.flatMap(({ path, now }) => (now === null ? [parse(path).name, moduleNameOf(path)] : []));
  const isAboutDeleted = ({ message }: Problem): boolean =>
    /module|import|file not found/i.test(message) && deletedNames.some((name) => message.includes(name));

  async function errorsWith(documents: TextDocument[], paths: string[]): Promise<Problem[] | null> {
    const errors = paths.length ? await server.ask(documents, { kind: "errors", paths }, isUrgent()) : [];
    const lines = new Map(documents.map(({ path, text }) => [path, text.split("\n")]));
    return (
      errors?.map((one) => ({ ...one, severity: "error", source: lines.get(one.path)?.[one.line - 1]?.trim() })) ?? null
    );
  }

  async function check(paths: string[], others: TextDocument[]): Promise<NewErrors | null> {
    const documents = [...edited, ...others];
    const all = await errorsWith(documents, paths);
    const now = all && (await withoutSetupErrors(context, server, all));
    const hadText = (path: string): boolean => !files.some((file) => file.path === path && file.before === null);
    const faulty = [...new Set(now?.map(({ path }) => path))];
    const before = now && (await errorsWith([...originals, ...others], faulty.filter(hadText)));
    if (!now || !before) return null;
    const problems = withoutKnown(
      now,
      before.filter((error) => !isAboutDeleted(error)),
    );
    return { problems, documents: documents.filter(({ path }) => problems.some((problem) => problem.path === path)) };
  }

  const ownPaths = files.flatMap((file) => (file.now === null || isLeftToEditor(file) ? [] : file.path));
  const own = await check(ownPaths, []);
  yield own;
  if (!own) return;
  const others = await documentsAt(context, await dependentsOf(context, server, files));
  const theirs = await check(
    others.map(({ path }) => path),
    others,
  );
  yield theirs && { problems: [...own.problems, ...theirs.problems], documents: theirs.documents };
}
