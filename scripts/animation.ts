// `npm run animation` plays the main job in a real editor, with a scripted model, and saves it as the README's picture.

import {
  DitherMethod,
  QuantizeSettings,
  initializeImageMagick,
  MagickFormat,
  MagickImage,
  MagickImageCollection,
} from "@imagemagick/magick-wasm";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { openEditor } from "../test/support/editor/editor";
import { FIX_THE_TEST, SHOP } from "../test/support/shop";

const PICTURE = "docs/images/main-job.gif";
const WINDOW = { width: 1100, height: 680 };
const SIDEBAR_WIDTH = 400;
/** Highlighting and layout have no event to wait for. */
const SETTLE_MS = 700;

const frames: { png: Buffer; ms: number }[] = [];

async function record(): Promise<void> {
  await using editor = await openEditor({ files: SHOP, git: true, model: FIX_THE_TEST });
  const { page, chat, composer, button } = editor;
  async function hold(ms: number): Promise<void> {
    await sleep(Math.min(ms, SETTLE_MS));
    frames.push({ png: await page.screenshot(), ms });
  }

  await page.setViewportSize(WINDOW);
  await editor.setSidebarWidth(SIDEBAR_WIDTH);
  await editor.openFile("cart.js");
  await composer.click();
  await hold(900);
  for (const word of ["fix", " the", " failing", " test"]) {
    await page.keyboard.type(word);
    await hold(220);
  }
  await hold(500);
  await page.keyboard.press("Enter");

  for (const card of [/Edit src\/cart\.js\?/, "Run this command?"]) {
    await chat.getByRole("group", { name: card }).waitFor();
    await button("Allow once").hover();
    await hold(2600);
    await button("Allow once").click();
  }
  await editor.sees("The test passes now.");
  await editor.lens("Keep").last().waitFor();
  await hold(2600);
  await editor.lens("Keep").last().hover();
  await hold(1400);
  await editor.lens("Keep").last().click();
  await editor.lens("Keep").last().waitFor({ state: "detached" });
  await hold(2200);
}

async function save(): Promise<void> {
  await initializeImageMagick(
    readFileSync(createRequire(import.meta.url).resolve("@imagemagick/magick-wasm/magick.wasm")),
  );
  const animation = MagickImageCollection.create();
  for (const { png, ms } of frames) {
    const image = MagickImage.create(png);
    image.animationDelay = Math.round(ms / 10);
    animation.push(image);
  }
  // Dithering would speckle the editor's flat colours.
  animation.quantize(Object.assign(new QuantizeSettings(), { colors: 256, ditherMethod: DitherMethod.No }));
  // Each frame then holds only the part that has changed.
  animation.optimize();
  animation.write(MagickFormat.Gif, (bytes) => writeFileSync(PICTURE, bytes));
}

await record();
await save();
console.log(`Saved ${frames.length} frames in ${PICTURE}.`);
