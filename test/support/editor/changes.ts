// The chat's list of changes, its form for a commit, and the diff of all files.

export function changesOf({ page, chat }) {
  const bar = chat.getByRole("region", { name: "Changes", exact: true });
  const form = chat.getByRole("region", { name: /^Commit \d+ files? to/ });
  return {
    bar,
    async unfold() {
      const toggle = bar.locator("[aria-expanded]");
      if ((await toggle.getAttribute("aria-expanded")) === "false") await toggle.click();
    },
    /** A file's button is named by its path, and then by what has changed. */
    file: (name) => bar.getByRole("button", { name: new RegExp(`^${name}`) }),
    form,
    message: form.getByRole("textbox", { name: "Commit message" }),
    commit: () => form.getByRole("button", { name: "Commit", exact: true }).click(),
    diffTab: (files) => page.getByRole("tab", { name: new RegExp(`^Tiller: .*\\(${files} files?\\)`) }),
  };
}
