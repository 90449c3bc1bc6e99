// OpenRouter's browser sign-in, which is PKCE with no client id, and ends in an ordinary API key.

import { createHash, randomBytes } from "node:crypto";
import * as z from "zod";
import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import { textHead } from "../../../../shared/util/truncate";
import type { Services } from "../../../core/services";
import { listenForBrowser, SIGN_IN_TIMEOUT_MS } from "../../../platform/browser-callback";
import { profileNamed } from "../../../platform/models/profiles";
import { providerNamed } from "./choice";

const EXCHANGE_TIMEOUT_MS = 60_000;
const MAX_REASON = 300;

const Exchanged = z.object({ key: z.string().optional(), error: z.object({ message: z.string() }).optional() });

export interface SignIn extends Result<"provider/beginSignIn"> {
  outcome: Promise<Result<"provider/finishSignIn">>;
}

export async function beginSignIn(services: Services, name: string, signal: AbortSignal): Promise<SignIn> {
  const user = (await services.settings.user()).settings;
  const provider = providerNamed(services.models.providers(user), name);
  const profile = provider && profileNamed(provider.name);
  if (!profile?.hasSignIn || !provider) throw new TillerError("notFound", `${name} has no sign-in. Enter an API key.`);
  const { baseUrl } = provider;
  const send = (await services.network.fetchFor(user.network)) ?? fetch;
  const verifier = randomBytes(32).toString("base64url");
  // The path stands in for OAuth's `state`, so that no other page can end this sign-in.
  const path = `/callback/${randomBytes(16).toString("hex")}`;
  const callback = await listenForBrowser();
  // OpenRouter documents callbacks to `localhost`, and not to its IP address.
  const redirectUrl = `http://localhost:${callback.port}${path}`;

  async function exchange(code: string | null): Promise<string> {
    if (!code) throw new Error("access was not granted");
    const response = await send(`${baseUrl}/auth/keys`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ code, code_verifier: verifier, code_challenge_method: "S256" }),
      redirect: "manual",
      signal: AbortSignal.any([signal, AbortSignal.timeout(EXCHANGE_TIMEOUT_MS)]),
    });
    const { key, error } = Exchanged.safeParse(await response.json().catch(() => undefined)).data ?? {};
    if (response.ok && key) return key;
    throw new Error(textHead(error?.message ?? `it answered with status ${response.status} and no key`, MAX_REASON));
  }

  let timer: NodeJS.Timeout | undefined;
  const outcome = new Promise<Result<"provider/finishSignIn">>((resolve, reject) => {
    const fail = (reason: string): void =>
      reject(new TillerError("authentication", `The sign-in to ${profile.title} failed (${reason}). Try again.`));
    const cancel = (): void => reject(new TillerError("cancelled", "The sign-in was cancelled."));
    timer = setTimeout(fail, SIGN_IN_TIMEOUT_MS, "the browser did not return in ten minutes").unref();
    if (signal.aborted) cancel();
    signal.addEventListener("abort", cancel);
    callback.onReturn(
      ({ pathname }) => pathname.endsWith(path),
      async (query) => {
        try {
          resolve({ apiKey: await exchange(query.get("code")), baseUrl });
        } catch (error) {
          fail(messageOf((error as Error).cause ?? error));
          throw error;
        }
      },
    );
  });
  function close(): void {
    clearTimeout(timer);
    callback.close();
  }
  outcome.then(close, close);

  const url = new URL("/auth", baseUrl);
  url.searchParams.set("callback_url", redirectUrl);
  url.searchParams.set("code_challenge", createHash("sha256").update(verifier).digest("base64url"));
  url.searchParams.set("code_challenge_method", "S256");
  url.searchParams.set("key_label", "Tiller");
  return { url: url.href, redirectUrl, outcome };
}
