// A user at a real editor, who can only click and type.

import { join } from "node:path";
import { CACHE } from "../../../scripts/programs";
import { createWorld, type World, type WorldOptions } from "../world";
import { audit } from "./accessibility";
import { launchEditor } from "./launch";

const STEP_MS = Number(process.env.STEP_MS ?? 45_000);
const PICK_MS = 5000;

const THEMES = { dark: "Default Dark Modern", light: "Default Light Modern", "high-contrast": "Default High Contrast" };
/** SCREENSHOTS=dark, light or high-contrast saves pictures in that theme under .cache/screenshots, to be looked at. */
const theme = process.env.SCREENSHOTS;

const SIDEBARS = { chat: /^Tiller(?! Dashboard)/, dashboard: /^Tiller Dashboard/ };

interface EditorOptions {
  editorSettings?: object;
  workspaceFile?: string;
  /** The folder of another extension to install. */
  extension?: string;
}

export type Editor = Awaited<ReturnType<typeof editorIn>>;

export async function openEditor(options: WorldOptions & EditorOptions) {
  return editorIn(await createWorld(options), options);
}

export async function editorIn(world: World, options: EditorOptions = {}) {
  const { page, close } = await launchEditor(
    world,
    {
      "workbench.colorTheme": THEMES[theme ?? "dark"],
      ...options.editorSettings,
    },
    world.path(options.workspaceFile ?? "."),
    options.extension,
  );
  page.setDefaultTimeout(STEP_MS);
  const chat = page.frameLocator('iframe.webview[src*="extensionId=tiller"]').frameLocator("#active-frame");
  const composer = chat.getByRole("textbox", { name: "Message Tiller" });
  const picker = page.locator(".quick-input-widget");
  const activity = (name: RegExp) => page.locator(".activitybar").getByRole("tab", { name });
  const started = () => activity(SIDEBARS.chat).waitFor({ timeout: 120_000 });

  /** Types into the quick-open box and picks a row. An editor that is still opening can close the box, so it tries again. */
  async function pick(typed: string, label: string, triesLeft = 8) {
    try {
      await page.keyboard.press("F1");
      await picker.locator("input[type=text]").fill(typed, { timeout: PICK_MS });
      await picker
        .locator(".monaco-list-row .label-name")
        .getByText(label, { exact: true })
        .first()
        .click({ timeout: PICK_MS });
    } catch (error) {
      if (error.name !== "TimeoutError" || !triesLeft) throw error;
      // An open box keeps the commands that there were when it opened.
      if (await picker.isVisible()) await page.keyboard.press("Escape");
      await pick(typed, label, triesLeft - 1);
    }
  }
  const command = (title: string) => pick(`>${title}`, title);

  const editor = {
    ...world,
    page,
    chat,
    composer,
    command,
    openFile: (name: string) => pick(name, name),
    button: (name: string) => chat.getByRole("button", { name, exact: true }),
    sees: (text: string | RegExp) => chat.locator("main, .dock, .problem").getByText(text).first().waitFor(),
    dialogButton: (name: string) => page.getByRole("dialog").getByRole("button", { name, exact: true }),
    lens: (name: string) =>
      page.locator(".codelens-decoration a:visible", { hasText: new RegExp(`^\\s*${name}\\s*$`) }),
    line: (text: string) =>
      page.locator(".view-line:visible", { hasText: new RegExp(`^${text.replace(" ", "\\s")}$`) }),

    /** Shows one of Tiller's two sidebars. A click on the one that is showing would hide it. */
    async showSidebar(name: keyof typeof SIDEBARS) {
      const tab = activity(SIDEBARS[name]);
      if ((await tab.getAttribute("aria-selected")) !== "true") await tab.click();
    },

    /** Drags the sidebar's edge. */
    async setSidebarWidth(width: number) {
      const box = await page.locator(".part.sidebar").boundingBox();
      await page.mouse.move(box.x + box.width, 400);
      await page.mouse.down();
      await page.mouse.move(box.x + width, 400, { steps: 3 });
      await page.mouse.up();
    },

    /** Answers an input box. */
    async answer(text: string) {
      await picker.locator(".quick-input-title", { hasText: /\w/ }).waitFor();
      await picker.locator("input[type=text]").fill(text);
      await page.keyboard.press("Enter");
      await picker.waitFor({ state: "hidden" });
    },

    async send(text: string) {
      await composer.fill(text);
      await composer.press("Enter");
    },

    /** Leaves a chat that has messages for an empty one. */
    async newChat() {
      await command("Tiller: New Chat");
      await editor.sees("What shall we work on?");
    },

    async reload() {
      const loaded = page.waitForEvent("load");
      await command("Developer: Reload Window");
      await loaded;
      await started();
    },

    audit: () => audit(page),

    async screenshot(name: string) {
      if (!theme) return;
      await page.waitForTimeout(1000); // For the picture alone: highlighting and layout have no event.
      await page.screenshot({ path: join(CACHE, `screenshots/${name}-${theme}.png`) });
    },

    async [Symbol.asyncDispose]() {
      await close();
      await world[Symbol.asyncDispose]();
    },
  };

  await started();
  // On its first start, Tiller shows itself.
  await chat.getByRole("heading").waitFor({ timeout: 120_000 });
  return editor;
}
