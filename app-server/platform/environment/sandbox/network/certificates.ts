import type { MitmCA } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js";
import { rootCertificates, type SecureContext } from "node:tls";
import { textAt } from "../files";
import { generateCa, secureContextFor } from "./proxy-library";

/** Where Debian, Fedora, SUSE, and Alpine or macOS keep the authorities that the system trusts. */
const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
/** Each of these replaces the list of authorities that some tool trusts. */
export const BUNDLE_VARIABLES = [
  "SSL_CERT_FILE",
  "NIX_SSL_CERT_FILE",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "GIT_SSL_CAINFO",
  "CARGO_HTTP_CAINFO",
  "DENO_CERT",
];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

let authority: MitmCA | undefined;

/** Its key is only ever in this process's memory, and only sandboxed commands trust it. */
function ownAuthority(): MitmCA {
  // The fields that are left out name files, which signing does not need.
  authority ??= { ...generateCa({ cn: "Tiller sandbox" }), leafCerts: new Map(), secureContexts: new Map() } as MitmCA;
  return authority;
}

export function ownCertificate(): string {
  return ownAuthority().certPem;
}

export function contextToServe(host: string): SecureContext {
  return secureContextFor(ownAuthority(), host);
}

export function certificatesIn(files: (string | undefined)[]): string[] {
  const texts = [...new Set(files)].map((file) => (file && textAt(file)) ?? "");
  return [...new Set(texts.flatMap((text) => text.match(CERTIFICATE) ?? []))];
}

/** The authorities that the user's tools trust outside the sandbox. */
export function usersAuthorities(variables: NodeJS.ProcessEnv, caFiles: string[]): string[] {
  const system = certificatesIn(SYSTEM_BUNDLES);
  const added = certificatesIn([...caFiles, ...BUNDLE_VARIABLES.map((name) => variables[name])]);
  return [...new Set([...(system.length ? system : rootCertificates), ...added])];
}
