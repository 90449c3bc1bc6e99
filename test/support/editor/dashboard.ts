/** Shows the dashboard with one view expanded, since the editor draws only the rows that have room. */
export async function showOnly(editor, view: string) {
  await editor.showSidebar("dashboard");
  await editor.page.getByRole("button", { name: new RegExp(`^${view}.* Section`) }).waitFor();
  for (const header of await editor.page.locator(".part.sidebar .pane-header").all()) {
    const isWanted = (await header.getAttribute("aria-label")).startsWith(view);
    if ((await header.getAttribute("aria-expanded")) !== String(isWanted)) await header.locator(".title").click();
  }
}
