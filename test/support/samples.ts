import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { crc32, deflateSync } from "node:zlib";

/** A grey PNG. */
export function png(width = 2, height = 2) {
  const number = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  function chunk(type: string, data: Buffer) {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([number(data.length), body, number(crc32(body))]);
  }
  const rows = Buffer.alloc((width + 1) * height, Buffer.from([0, ...Array(width).fill(128)]));
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", Buffer.concat([number(width), number(height), Buffer.from([8, 0, 0, 0, 0])])),
    chunk("IDAT", deflateSync(rows)),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

export function notebook(...cells: object[]) {
  const whole = cells.map((cell) => ({ cell_type: "code", execution_count: 1, metadata: {}, outputs: [], ...cell }));
  return `${JSON.stringify({ cells: whole, metadata: { language_info: { name: "python" } }, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`;
}

/** An HTTP server on loopback, for one test. */
export async function serve(handler?) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    server,
    host,
    url: `http://${host}`,
    [Symbol.dispose]: () => void (server.close(), server.closeAllConnections()),
  };
}

/** A PDF with one line of text on each page. A page that is a Buffer is that page's compressed content, in which /F2 is a Chinese font. */
export function pdf(pages: (string | Buffer)[], trailer = "") {
  const system = "/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 4>>";
  const glyphs = `<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light${system}/FontDescriptor<</FontName/STSong-Light/Flags 6>>>>`;
  const chinese = `<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[${glyphs}]>>`;
  const font = `/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/F2${chinese}>>>>`;
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, index) => `${3 + 2 * index} 0 R`).join(" ")}]>>`,
    ...pages.flatMap((page, index) => {
      const content = typeof page === "string" ? deflateSync(`BT /F1 12 Tf 72 720 Td (${page}) Tj ET`) : page;
      return [
        `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]${font}/Contents ${4 + 2 * index} 0 R>>`,
        `<</Filter/FlateDecode/Length ${content.length}>>\nstream\n${content.toString("latin1")}\nendstream`,
      ];
    }),
  ];
  let text = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(text.length).padStart(10, "0")} 00000 n \n`;
    text += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const end = `trailer\n<</Size ${objects.length + 1}/Root 1 0 R${trailer}>>\nstartxref\n${text.length}\n%%EOF\n`;
  return Buffer.from(text + table + end, "latin1");
}
