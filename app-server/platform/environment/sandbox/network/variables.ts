import { readFileSync } from "node:fs";
import { join } from "node:path";
import { installFolder } from "../../../installation";
import { BUNDLE_VARIABLES, certificatesIn, ownCertificate, usersAuthorities } from "./certificates";

const DIRECT = "localhost,127.0.0.1,::1,0.0.0.0,.localhost";
/** A tool's own setting would win over the common variables, and the user's own proxy is out of reach inside. */
const PROXY_VARIABLES = [
  ...["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"],
  ...["npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "CARGO_HTTP_PROXY"],
];

interface Options {
  proxyPort: number;
  variables: NodeJS.ProcessEnv;
  caFiles: string[];
  /** Makes a file that commands can read, and returns the path at which they see it. */
  addFile: (name: string, content: string | Uint8Array) => string;
}

/** The variables that make tools use the proxy, and trust its certificates. */
export function proxyVariables({ proxyPort, variables, caFiles, addFile }: Options): Record<string, string> {
  const withOwn = (certificates: string[]): string => `${[ownCertificate(), ...certificates].join("\n")}\n`;
  const bundle = addFile("authorities.pem", withOwn(usersAuthorities(variables, caFiles)));
  const copy = (name: string): string => addFile(name, readFileSync(join(installFolder, name)));
  copy("undici.cjs");
  return {
    ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, `http://127.0.0.1:${proxyPort}`])),
    ...Object.fromEntries([...BUNDLE_VARIABLES, "npm_config_cafile"].map((name) => [name, bundle])),
    NO_PROXY: DIRECT,
    no_proxy: DIRECT,
    // Node parses this file whenever it starts, so it holds only what Node lacks.
    NODE_EXTRA_CA_CERTS: addFile("extra-authorities.pem", withOwn(certificatesIn(caFiles))),
    NODE_USE_ENV_PROXY: "1",
    NODE_OPTIONS: `${variables.NODE_OPTIONS ?? ""} --require ${JSON.stringify(copy("fetch-preload.cjs"))}`.trim(),
    // An audit is a POST, which a registry is not sent.
    npm_config_audit: "false",
  };
}
