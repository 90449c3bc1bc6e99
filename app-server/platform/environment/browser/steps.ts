import { stripVTControlCharacters } from "node:util";
import type { Locator, Page } from "playwright-core";
import { messageOf } from "../../../../shared/protocol/errors";
import { oneLine, textHead } from "../../../../shared/util/truncate";
import type { BrowserResult, BrowserStep } from "./calls";
import { playwrightKey } from "./keys";

/** How long an element may take to become visible, enabled and still. */
const ELEMENT = { timeout: 5000 };
const NAVIGATION = { timeout: 30_000, waitUntil: "commit" } as const;
const SLOW = { timeout: 15_000 };
const REFERENCE = /^\[?(?:ref=)?((?:f\d+)?e\d+)\]?$/;
/** These inputs take a whole value, and no keys. */
const PICKERS = ["date", "time", "datetime-local", "month", "week", "color", "range"];
const MAX_TYPED_CHARACTERS = 100;
const MAX_VALUE_CHARACTERS = 1_000_000;

/** Does what a step says, and does not wait for what follows from it. */
export async function takeStep(page: Page, step: BrowserStep): Promise<BrowserResult> {
  const { action, url = "", ref = "", text, viewport } = step;
  if (viewport) await withTimeout(page.setViewportSize(viewport));
  switch (action) {
    case "open":
      // An address that differs only in its fragment would not be loaded again, and edits would not show.
      if (url.includes("#") && page.url().split("#")[0] === url.split("#")[0]) await page.goto("about:blank", SLOW);
      await page.goto(url, NAVIGATION);
      return {};
    case "reload":
      await page.reload(NAVIGATION);
      return {};
    case "back":
      await page.goBack(NAVIGATION);
      return {};
    case "click":
      await (await elementOf(page, ref)).click({ ...ELEMENT, noWaitAfter: true });
      return {};
    case "hover":
      await (await elementOf(page, ref)).hover(ELEMENT);
      return {};
    case "type":
      await withTimeout(type(page, step));
      return {};
    case "read":
      if (text) await waitForText(page, text);
      return {};
    case "screenshot":
      return { screenshot: await (ref ? await elementOf(page, ref) : page).screenshot(SLOW) };
    case "eval":
      return { value: await withTimeout(evaluate(page, text ?? "")) };
    case "console":
      return {};
  }
}

async function elementOf(page: Page, ref: string): Promise<Locator> {
  const reference = REFERENCE.exec(ref.trim())?.[1];
  const element = page.locator(reference ? `aria-ref=${reference}` : ref);
  // A reference into a frame that has gone is an error to Playwright.
  const counting = element.count().catch((error: unknown) => (reference ? 0 : Promise.reject(error as Error)));
  const count = await withTimeout(counting, ELEMENT.timeout);
  if (count === 1) return element;
  throw new Error(count ? `${ref} matches ${count} elements. Use a ref.` : `The page has no element ${ref} now.`);
}

async function type(page: Page, { ref, text, key }: BrowserStep): Promise<void> {
  const element = ref ? await elementOf(page, ref) : undefined;
  if (text !== undefined) await (element ? enter(element, text) : page.keyboard.type(text));
  else await element?.focus(ELEMENT);
  if (key) await page.keyboard.press(playwrightKey(key));
}

async function enter(element: Locator, text: string): Promise<void> {
  const kind = await element.evaluate((field) => ("type" in field ? String(field.type) : ""), undefined, ELEMENT);
  if (kind.startsWith("select")) return void (await element.selectOption(text, ELEMENT));
  // Many pages listen for keys, which filling a field does not press. A line break would press Enter.
  const isTyped = text.length <= MAX_TYPED_CHARACTERS && !/[\r\n]/.test(text) && !PICKERS.includes(kind);
  await element.fill(isTyped ? "" : text, ELEMENT);
  if (isTyped) await element.pressSequentially(text, SLOW);
}

async function waitForText(page: Page, text: string): Promise<void> {
  const shown = page.frames().map((frame) => frame.getByText(text).filter({ visible: true }).first().waitFor(SLOW));
  await Promise.any(shown).catch(() => {
    throw new Error(`That text did not appear in ${SLOW.timeout / 1000} seconds.`);
  });
}

/** Models write both expressions and functions. */
async function evaluate(page: Page, source: string): Promise<string> {
  const handle = await page.evaluateHandle(source);
  const value = await handle.evaluate((one: unknown) => (typeof one === "function" ? (one as () => unknown)() : one));
  const json = JSON.stringify(value, (_, part: unknown) => (typeof part === "bigint" ? String(part) : part));
  return textHead(value === undefined ? "undefined" : json, MAX_VALUE_CHARACTERS);
}

/** Several of Playwright's calls have no time limit, and never return from a page that hangs. */
export function withTimeout<T>(work: Promise<T>, ms = SLOW.timeout): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`The page did not answer in ${ms / 1000} seconds.`)), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Playwright's message, with the line of its log that says why an element could not be used. */
export function describeFailure(error: unknown): string {
  const [first = "", ...log] = stripVTControlCharacters(messageOf(error)).split("\n");
  if (/has been closed|crashed/.test(first)) return "The page has gone.";
  const cause = log.findLast((line) => /intercepts pointer|element is (not|outside)|did not find/.test(line));
  const message = first.replace(/^\w+\.\w+: (Error: )?/, "");
  return oneLine(cause ? `It was not done: ${cause.replace(/^[\s-]+/, "")}.` : message, 500);
}
