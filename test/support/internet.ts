// A stand-in for the internet: a proxy on loopback that leads every name to one server of the test's own.

import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { makeCertificate } from "./certificate";
import { serve } from "./samples";

/** `pages` maps a host and path to a body, or to an address to redirect to. Any other address answers "hello". */
export async function startInternet(hosts: string[], pages: Record<string, string | Buffer | URL> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "tiller-internet-"));
  const requests: string[] = [];
  async function answer(request, response) {
    const address = request.headers.host + request.url.replace(/^http:\/\/[^/]+/, "");
    requests.push(`${request.method} ${address}`);
    await once(request.resume(), "end");
    const page = pages[address] ?? "hello\n";
    if (page instanceof URL) response.writeHead(302, { location: page.href }).end();
    else
      response.writeHead(200, { "content-type": address.endsWith("/") ? "text/html" : "application/json" }).end(page);
  }
  const secure = createServer(makeCertificate(folder, hosts), answer);
  const proxy = await serve(answer);
  proxy.server.on("connect", (_request, socket) => {
    socket.on("error", () => undefined).write("HTTP/1.1 200 OK\r\n\r\n");
    secure.emit("connection", socket);
  });
  return {
    requests,
    /** The value of the setting `network` that leads here. */
    network: { proxy: proxy.url, noProxy: ["127.0.0.1"], caFile: join(folder, "cert") },
    [Symbol.dispose]() {
      proxy[Symbol.dispose]();
      rmSync(folder, { recursive: true });
    },
  };
}
