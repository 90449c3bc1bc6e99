import assert from "node:assert/strict";
import { createCipheriv } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { deflateSync } from "node:zlib";
import { ImageMagick, initializeImageMagick, MagickFormat, MagickReadSettings } from "@imagemagick/magick-wasm";
import { imageSize } from "image-size";
import { pdf, png, serve } from "../support/samples";
import { callTool, callTools, resultsOf, say, startTiller } from "../support/tiller";

const read = (file_path: string, more = {}): [string, unknown] => ["Read", { file_path, ...more }];
const imagesIn = ({ messages }) =>
  messages.flatMap(({ images = [] }) => images.map((one) => Buffer.from(one, "base64")));
const matchEach = (results: string[], patterns: RegExp[]) =>
  patterns.forEach((pattern, index) => assert.match(results[index], pattern));

describe("a PDF", () => {
  const manual = pdf(Array.from({ length: 25 }, (_, index) => `Chapter ${index + 1}`));

  it("is read by pages, from a file, an attachment or the web", async () => {
    using site = await serve((_, response) =>
      response.setHeader("content-type", "application/octet-stream").end(manual),
    );
    await using app = await resultsOf(
      { files: { "manual.pdf": manual, download: manual }, settings: { encodings: { "*.pdf": "gbk" } } },
      read("manual.pdf"),
      read("download", { pages: "2, 24-" }),
      read("manual.pdf", { pages: 26 }),
      read("manual.pdf", { pages: "5-2" }),
      ["WebFetch", { url: `${site.url}/get`, pages: "7" }],
    );
    assert.match(app.results[0], /^--- Page 1 of 25 ---\nChapter 1\n.*Chapter 20\n.*Continue with pages="21-25"/s);
    assert.deepEqual(app.results[1].match(/Chapter \d+/g), ["Chapter 2", "Chapter 24", "Chapter 25"]);
    matchEach(app.results.slice(2), [/has only 25 pages/, /Give pages as/, /^--- Page 7 of 25 ---\nChapter 7$/]);

    app.model.follow([say("Read.")]);
    await app.run("Summarise it.", { attachments: [{ path: "manual.pdf" }] });
    assert.match(app.model.lastUserText(), /<attachment.*Chapter 20.*pages="21-25"/s);
  });

  it("in Chinese is read, one that cannot be read is explained, and what only looks like one is text", async () => {
    const key = `<${"ab".repeat(32)}>`;
    const files = {
      "locked.pdf": pdf(["Secret"], `/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O${key}/U${key}>>`),
      "cut.pdf": manual.subarray(0, 40),
      "scan.pdf": pdf([deflateSync("0 0 612 792 re f")]),
      "invoice.pdf": pdf([deflateSync("BT /F2 12 Tf 72 720 Td <53D17968> Tj ET")]),
      "error.pdf": "<html>Sign in first</html>",
      "sniff.js": 'const isPdf = (text) => text.startsWith("%PDF-");',
    };
    await using app = await resultsOf({ files }, ...Object.keys(files).map((name) => read(name)));
    matchEach(app.results, [
      /is encrypted/,
      /is a damaged PDF/,
      /No text.*a scan/s,
      /\n发票$/,
      /Sign in first/,
      /^1\tconst isPdf/,
    ]);
  });

  it("that is slow to decode can be stopped", async () => {
    const slow = deflateSync(Buffer.alloc(30_000_000, "q Q "));
    await using app = await startTiller({
      files: { "slow.pdf": pdf(Array(20).fill(slow)) },
      model: [callTool(...read("slow.pdf"))],
    });
    const { sessionId, start } = await app.openSession();
    await start("go");
    await app.nextEvent("tool.started");
    await app.request("turn/cancel", { sessionId });
    assert.equal((await app.nextEvent("tool.finished")).status, "cancelled");
  });
});

describe("an image", () => {
  before(() =>
    initializeImageMagick(readFileSync(createRequire(import.meta.url).resolve("@imagemagick/magick-wasm/magick.wasm"))),
  );

  /** Noise does not compress. */
  function noise(width: number, height: number, format: MagickFormat) {
    const pixels = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16)).update(
      Buffer.alloc(width * height * 3),
    );
    const settings = new MagickReadSettings({ format: MagickFormat.Rgb, width, height, depth: 8 });
    return ImageMagick.read(pixels, settings, (image) => image.write(format, (bytes) => Buffer.from(bytes)));
  }

  /** Adds the EXIF tag with which a phone says that it was held upright. */
  function turned(jpeg: Buffer) {
    const exif = "ffe100224578696600004d4d002a00000008000101120003000000010006000000000000";
    return Buffer.concat([jpeg.subarray(0, 2), Buffer.from(exif, "hex"), jpeg.subarray(2)]);
  }

  it("is made to fit, wherever it comes from", async () => {
    using site = await serve((_, response) => response.setHeader("content-type", "image/jpeg").end(png(100, 4000)));
    const bomb = png();
    bomb.writeUInt32BE(60_000, 16);
    bomb.writeUInt32BE(60_000, 20);
    const files = {
      "heavy.jpg": noise(700, 700, MagickFormat.Png),
      "phone.jpg": turned(noise(2400, 24, MagickFormat.Jpeg)),
      "wide.webp": noise(2400, 12, MagickFormat.WebP),
      "clip.gif": noise(8, 8, MagickFormat.Gif),
      "bomb.png": bomb,
      "cut.png": png(3000, 3000).subarray(0, 200),
    };
    await using app = await startTiller({
      files,
      model: [
        callTools(...Object.keys(files).map((name) => read(name)), ["WebFetch", { url: site.url }]),
        say("Seen."),
      ],
    });
    const { run } = await app.openSession({ permissionMode: "bypassPermissions" });
    await run("Look.", { attachments: [{ path: "Pasted image", image: png(9000, 1).toString("base64") }] });

    const sent = imagesIn(app.model.requests[1]);
    assert.deepEqual(
      sent.map((bytes) => imageSize(bytes)).map(({ type, width, height }) => `${type} ${width}x${height}`),
      ["png 2000x1", "jpg 700x700", "jpg 20x2000", "png 2000x10", "png 8x8", "png 50x2000"],
    );
    assert.ok(files["heavy.jpg"].length > 2 ** 20 && sent[1].length < 2 ** 20);
    assert.match(
      app.model.lastText(),
      /scaled down from 9000x1.*60000x60000, over the limit of 250 megapixels.*cut.png is a damaged image/s,
    );
  });

  it("makes way for newer ones before a request has too many", async () => {
    const shots = (count: number) => ({
      attachments: Array.from({ length: count }, () => ({ path: "shot", image: png().toString("base64") })),
    });
    await using app = await startTiller({ model: () => say("Seen.", { reasoning: "A grey square." }) });
    const { run } = await app.openSession();
    for (let turn = 0; turn < 6; turn++) await run("Look.", shots(20));
    assert.deepEqual(
      app.model.requests.filter(({ tools }) => tools.length).map((request) => imagesIn(request).length),
      [20, 40, 60, 80, 100, 40],
    );
    assert.match(JSON.stringify(app.model.requests.findLast(({ tools }) => tools.length).body), /no longer shown/);
  });
});
