/** Playwright knows each key by one name, in one letter case. */
const NAMES =
  "Control Shift Alt Meta ControlOrMeta Enter Escape Tab Space Backspace Delete Insert Home End PageUp PageDown ArrowUp ArrowDown ArrowLeft ArrowRight".split(
    " ",
  );
const KEYS = new Map([
  ...NAMES.map((name) => [name.toLowerCase(), name] as const),
  ...Object.entries({
    ctrl: "Control",
    cmd: "Meta",
    command: "Meta",
    option: "Alt",
    return: "Enter",
    esc: "Escape",
    del: "Delete",
    spacebar: "Space",
    up: "ArrowUp",
    down: "ArrowDown",
    left: "ArrowLeft",
    right: "ArrowRight",
  }),
]);

/** Turns a key or a chord as people write it, such as `ctrl+down`, into Playwright's words. */
export function playwrightKey(written: string): string {
  return written.replace(
    /\w{2,}/g,
    (word) => KEYS.get(word.replace("_", "").toLowerCase()) ?? word.replace(/^f(?=\d)/, "F"),
  );
}
