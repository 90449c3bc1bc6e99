// Sessions whose agent does what each test hands it, turn by turn.

import assert from "node:assert/strict";
import { join } from "node:path";
import { callTools, say, startTiller } from "./tiller";

export const bash = (command, more = {}) => ["Bash", { command, ...more }];
export const write = (file_path, content) => ["Write", { file_path, content }];
export const read = (file_path) => ["Read", { file_path }];
/** Write replaces only a file that the model has read. */
export const rewrite = (file_path, content) => [read(file_path), write(file_path, content)];
export const edit = (file_path, old_string, new_string) => ["Edit", { file_path, old_string, new_string }];

/** Twenty numbered lines, with some replaced. */
export const lines = (changes = {}) =>
  Array.from({ length: 20 }, (_, index) => `${changes[index + 1] ?? `line ${index + 1}.`}\n`).join("");
export const editLine = (path, number, text) => edit(path, `line ${number}.`, text);

/** Enough files that a snapshot stores them, where a few are only held in memory. */
export const MANY = Object.fromEntries(Array.from({ length: 70 }, (_, index) => [`many/${index}`, `${index}`]));

/** `aside` answers the requests that offer no tools. */
export async function startWork({ session = {}, aside = undefined, ...options } = {}) {
  const planned = [];
  const model = (request) => (request.tools.length ? (planned.shift() ?? say("Done.")) : aside(request));
  const app = await startTiller({ ...options, model });

  async function open(params = {}) {
    const opened = await app.openSession({ permissionMode: "bypassPermissions", ...params });
    const { sessionId, workDir } = opened;
    const checkpoints = async () => (await app.request("checkpoint/list", { sessionId })).items;
    const idOf = async (index) => (await checkpoints()).at(index).checkpointId;
    const changes = async (more = {}) => (await app.request("diff/get", { sessionId, ...more })).files;
    return {
      ...opened,
      checkpoints,
      idOf,
      changes,
      sure: { sessionId, confirm: true },
      inWork: (path) => join(workDir, path),
      plan: (...calls) => void planned.push(callTools(...calls)),
      /** One turn in which the agent makes these calls. */
      async act(...calls) {
        planned.push(callTools(...calls));
        assert.equal((await opened.run("go")).status, "completed");
      },
      hunkIds: async () => (await changes()).flatMap(({ hunks }) => hunks.map(({ hunkId }) => hunkId)),
      preview: async (index) => app.request("checkpoint/preview", { checkpointId: await idOf(index) }),
      /** By its index in the list, or its id. */
      async restore(which, scope = "files", more = {}) {
        const checkpointId = typeof which === "string" ? which : await idOf(which);
        return app.request("checkpoint/restore", { checkpointId, scope, confirm: true, ...more });
      },
    };
  }
  return { ...app, ...(await open(session)), open };
}

/** Attaches a client whose user has typed into one file. The real editor's side is in test/editor. */
export async function attachBuffer({ client }, buffer, file = "a.txt") {
  await client.attachEditor({
    async "editor/read"({ path }) {
      return path.endsWith(file) && buffer.text !== undefined
        ? { unsaved: { version: buffer.text, text: buffer.text } }
        : {};
    },
    "editor/diagnostics": async () => null,
    async "editor/write"({ ifVersion, text }) {
      buffer.text += buffer.typedMeanwhile ?? "";
      return { isApplied: ifVersion === buffer.text && Boolean((buffer.text = text)) };
    },
  });
  return buffer;
}
