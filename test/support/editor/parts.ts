// The sidebar's views and their rows, pickers, notifications, and the chat's cards.

export function partsOf({ page, chat }) {
  const rows = (view) => page.getByRole("tree", { name: new RegExp(`^${view}`) }).getByRole("treeitem");
  return {
    rows,
    row: (view, name) => rows(view).and(page.getByRole("treeitem", { name: new RegExp(`^${name}`) })),
    toggle: (view) => page.getByRole("button", { name: new RegExp(`^${view}.* Section`) }).click(),
    press: (item, name) => item.hover().then(() => item.getByRole("button", { name }).click()),
    choose: (label) => page.locator(".quick-input-widget .label-name").getByText(label, { exact: true }).click(),
    toast: (text) => page.locator(".notification-toast", { hasText: text }),
    article: (name) => chat.getByRole("article", { name }),
  };
}
