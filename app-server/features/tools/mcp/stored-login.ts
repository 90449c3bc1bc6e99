import type {
  OAuthClientMetadata,
  OAuthClientProvider,
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { replaceOwnFile } from "../../../platform/durable-file";
import { shortHash } from "../../../platform/hash";
import { privateFolder } from "../../../platform/installation";

interface Saved {
  redirectUrl?: string;
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  discovery?: OAuthDiscoveryState;
}

/** The OAuth state for one server's address, in a file that only the user can read, so that it works with no editor. */
export class StoredLogin implements OAuthClientProvider {
  authorizationUrl: URL | undefined;
  private readonly file: string;
  private readonly ownState = randomUUID();
  private verifier = "";
  /** A sign-in that is under way. It replaces the one on file only once it has its tokens. */
  private fresh: Saved | undefined;

  /** With `redirectUrl`, it begins a new sign-in. */
  constructor(home: string, serverUrl: string, redirectUrl?: string) {
    this.file = join(privateFolder(home, "mcp-logins"), `${shortHash(serverUrl, 32)}.json`);
    if (redirectUrl) this.fresh = { redirectUrl };
  }

  get redirectUrl(): string | undefined {
    return this.read().redirectUrl;
  }

  get clientMetadata(): OAuthClientMetadata {
    return {
      client_name: "Tiller",
      redirect_uris: [this.redirectUrl ?? ""],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    };
  }

  state = (): string => this.ownState;
  clientInformation = (): Saved["client"] => this.read().client;
  saveClientInformation = (client: Saved["client"]): void => this.save({ client });
  tokens = (): Saved["tokens"] => this.read().tokens;
  saveTokens = (tokens: Saved["tokens"]): void => this.save({ tokens });
  discoveryState = (): Saved["discovery"] => this.read().discovery;
  saveDiscoveryState = (discovery: Saved["discovery"]): void => this.save({ discovery });
  codeVerifier = (): string => this.verifier;
  saveCodeVerifier = (verifier: string): void => {
    this.verifier = verifier;
  };
  redirectToAuthorization = (url: URL): void => {
    this.authorizationUrl = url;
  };
  invalidateCredentials = (): void => this.save({ tokens: undefined });

  /** The file is read each time, because another process may have renewed the tokens. */
  private read(): Saved {
    return this.fresh ?? (existsSync(this.file) ? (JSON.parse(readFileSync(this.file, "utf8")) as Saved) : {});
  }

  private save(changes: Saved): void {
    const saved = { ...this.read(), ...changes };
    this.fresh = this.fresh && !saved.tokens ? saved : undefined;
    if (!this.fresh) replaceOwnFile(this.file, JSON.stringify(saved));
  }
}
