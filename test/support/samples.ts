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
