// The dashboard's views and their rows, pickers, notifications, and the chat's cards, bars and pages.

export function partsOf({ page, chat }) {
  const rows = (view) => page.getByRole("tree", { name: new RegExp(`^${view}`) }).getByRole("treeitem");
  const needsBar = chat.locator(".top-bar", { hasText: /^Needs You/ });
  const history = chat.getByRole("region", { name: "History" });
  const rewind = chat.getByRole("dialog", { name: "Rewind" });
  return {
    needs: {
      toggle: () => needsBar.locator("summary").click(),
      rows: () => needsBar.getByRole("listitem"),
      /** A row's text is its title, and then its kind. */
      row: (title, kind = "") => needsBar.getByRole("listitem").filter({ hasText: new RegExp(`^${title}.*${kind}`) }),
    },
    history: {
      page: history,
      open: () => page.getByRole("button", { name: "Session History" }).click(),
      close: () => history.getByRole("button", { name: "Back to chat" }).click(),
      search: history.getByRole("textbox", { name: "Search sessions" }),
      /** A row's text is its title, and then its time and its state. */
      row: (title, state = "") => history.locator(".list-row").filter({ hasText: new RegExp(`^${title}.*${state}`) }),
    },
    rewind: {
      page: rewind,
      tick: (name) => rewind.getByRole("checkbox", { name }),
      confirm: () => rewind.getByRole("button", { name: /^(Rewind|Restore)$/ }).click(),
    },
    rows,
    row: (view, name) => rows(view).and(page.getByRole("treeitem", { name: new RegExp(`^${name}`) })),
    toggle: (view) => page.getByRole("button", { name: new RegExp(`^${view}.* Section`) }).click(),
    press: (item, name) => item.hover().then(() => item.getByRole("button", { name }).click()),
    choose: (label) => page.locator(".quick-input-widget .label-name").getByText(label, { exact: true }).click(),
    toast: (text) => page.locator(".notification-toast", { hasText: text }),
    article: (name) => chat.getByRole("article", { name }),
  };
}
