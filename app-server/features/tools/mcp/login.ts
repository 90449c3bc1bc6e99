import { Client } from "@modelcontextprotocol/client";
import { messageOf } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import { listenForBrowser } from "../../../platform/browser-callback";
import { build } from "../../../platform/installation";
import { httpTransport, urlOf, type Target } from "./connect";
import { StoredLogin } from "./stored-login";

/** Begins a sign-in, and listens on loopback for the browser's return. */
export async function logIn(target: Target, onSignedIn: () => Promise<void>): Promise<Result<"mcp/login">> {
  const callback = await listenForBrowser();
  const redirectUrl = `http://127.0.0.1:${callback.port}/callback`;
  const login = new StoredLogin(target.home, urlOf(target).href, redirectUrl);
  const transport = httpTransport(target, login);

  // The server's refusal is what tells the SDK where to sign in.
  const client = new Client({ name: "tiller", version: build.version });
  const refusal = await client
    .connect(transport)
    .then(() => client.close().then(() => "it needs no sign-in"), messageOf);
  const url = login.authorizationUrl;
  if (!url || !/^https?:$/.test(url.protocol)) {
    callback.close();
    throw new Error(refusal);
  }

  callback.onReturn(
    ({ searchParams }) => searchParams.get("state") === login.state(),
    (query) => transport.finishAuth(query).then(onSignedIn),
  );
  return { url: url.href, redirectUrl };
}
