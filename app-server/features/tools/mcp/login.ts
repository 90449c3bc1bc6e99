import { Client } from "@modelcontextprotocol/client";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import { build } from "../../../platform/installation";
import { httpTransport, urlOf, type Target } from "./connect";
import { StoredLogin } from "./stored-login";

const LOGIN_TIMEOUT_MS = 10 * 60_000;

/** Begins a sign-in, and listens on loopback for the browser's return. */
export async function logIn(target: Target, onSignedIn: () => Promise<void>): Promise<Result<"mcp/login">> {
  const listener = createServer().unref();
  await once(listener.listen(0, "127.0.0.1"), "listening");
  setTimeout(() => listener.close(), LOGIN_TIMEOUT_MS).unref();
  const redirectUrl = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback`;
  const login = new StoredLogin(target.home, urlOf(target).href, redirectUrl);
  const transport = httpTransport(target, login);

  // The server's refusal is what tells the SDK where to sign in.
  const client = new Client({ name: "tiller", version: build.version });
  const refusal = await client
    .connect(transport)
    .then(() => client.close().then(() => "it needs no sign-in"), messageOf);
  const url = login.authorizationUrl;
  if (!url || !/^https?:$/.test(url.protocol)) {
    listener.close();
    throw new Error(refusal);
  }

  listener.on("request", (request, response) => {
    const { searchParams } = new URL(request.url ?? "", redirectUrl);
    const answer = (status: number, text: string): unknown =>
      response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(text);
    if (searchParams.get("state") !== login.state()) {
      answer(400, "This is not the sign-in that Tiller is waiting for.");
      return;
    }
    transport
      .finishAuth(searchParams)
      .then(onSignedIn)
      .then(
        () => answer(200, "Tiller is signed in. You can close this page."),
        (error: unknown) => answer(400, `The sign-in failed: ${messageOf(error)}`),
      )
      .finally(() => listener.close());
  });
  return { url: url.href, redirectUrl };
}
