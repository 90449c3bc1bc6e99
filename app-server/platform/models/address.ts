// Reads a provider's address as people paste it. It decides only what the text alone can tell.

import type { Api } from "../../../shared/protocol/model";
import { profileAt, profileNamed } from "./profiles";

export interface Address {
  /** What the API's own path is added to. It has no query and no trailing slash. */
  baseUrl: string;
  query?: Record<string, string>;
  /** The API whose full endpoint was given. */
  api?: Api;
}

const MAX_CHARACTERS = 4096;
const OLLAMA_PORT = "11434";

const ENDPOINTS: [path: RegExp, api: Api, replacement: string][] = [
  [/\/chat\/completions$/i, "openai-chat", ""],
  [/(^|\/v\d\w*|\/openai)\/responses$/i, "openai", "$1"],
  [/\/v1\/messages$/i, "anthropic", ""],
  // Ollama serves Chat Completions beside its own API.
  [/^(\/ollama)?(?:\/v1)?\/api\/(chat|generate|tags)$/i, "openai-chat", "$1/v1"],
];

const LOCAL_NAME = /^[^.:]+$|\.(localhost|local|localdomain|lan|internal|home\.arpa)$/;
/** Loopback, the private and link-local ranges, and the shared range that Tailscale uses. */
const LOCAL_IPV4 = /^(127|10|192\.168|169\.254|172\.(1[6-9]|2\d|3[01])|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))(\.\d+)+$/;
const LOCAL_IPV6 = /^\[(::1\]|f[cd][\da-f]{2}:|fe80:)/;
const AZURE_RESOURCE = /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$/;

/** `api` is the one that is spoken there, unless the text names an endpoint. Undefined if the text is no address. */
export function readAddress(text: string, api: Api = "openai-chat"): Address | undefined {
  const url = urlOf(text);
  if (!url) return undefined;
  // People end an address with `#` to keep an SDK from adding its path.
  if (url.href.endsWith("#")) return { baseUrl: url.href };

  const path = url.pathname.replace(/\/+$/, "");
  const [endpoint, namedApi, replacement = ""] = ENDPOINTS.find(([pattern]) => pattern.test(path)) ?? [];
  const basePath = endpoint
    ? path.replace(endpoint, replacement).replace(/(\/v1)+$/, "/v1")
    : basePathOf(url, path, api);
  const user = url.username || url.password ? `${url.username}:${url.password}@` : "";
  return {
    baseUrl: `${url.protocol}//${user}${url.host}${basePath}`,
    ...(url.search && { query: Object.fromEntries(url.searchParams) }),
    ...(namedApi && { api: namedApi }),
  };
}

/** `OLLAMA_HOST` names the server and not its API, and may leave out the usual port. */
export function addressOfOllama(host: string): string {
  const url = urlOf(host, { isBareNameAllowed: true });
  if (!url) return host;
  if (!/:[/\d]/.test(host.replace(/\[.*\]/, "")) && isLocalHost(url.hostname)) url.port = OLLAMA_PORT;
  url.pathname = url.pathname.replace(/(\/v1|\/api(\/\w+)?)?\/*$/, "/v1");
  return url.href;
}

export function isLocalHost(hostname: string): boolean {
  return LOCAL_NAME.test(hostname) || LOCAL_IPV4.test(hostname) || LOCAL_IPV6.test(hostname);
}

/** A key belongs to a scheme, a host and a port. */
export function isSameOrigin(one: string, other: string): boolean {
  const origin = urlOf(one)?.origin;
  return origin !== undefined && origin === urlOf(other)?.origin;
}

function urlOf(pasted: string, { isBareNameAllowed = false } = {}): URL | undefined {
  if (pasted.length > MAX_CHARACTERS) return undefined;
  const text = pasted
    .replace(/\p{Cf}/gu, "")
    .replace(/^\s*(POST\s+|(export\s+)?\w+\s*=)/, "")
    .replace(/^[\s"'`<\p{Pi}\p{Pf}]+|[\s"'`>,;\p{Pi}\p{Pf}]+$/gu, "")
    .replace(/^(https?)(:\/?|\/\/)(?=[^/\d])/i, "$1://")
    .replace(/^:(?=\d)/, "localhost:");
  const hasScheme = /^[a-z][\w+.-]*:\/\//i.test(text);
  // A lone word is more likely a key or a model in the wrong field, and must not be looked up as a host.
  const isBareName = /^[^.:/]*$/.test(text) && text.toLowerCase() !== "localhost";
  const whole = hasScheme ? text : `http://${text}`;
  if ((isBareName && !isBareNameAllowed) || /^[/\\]/.test(text) || !URL.canParse(whole)) return undefined;

  const url = new URL(whole);
  if (!/^https?:$/.test(url.protocol)) return undefined;
  // A server prints these when it listens on every interface, and Windows cannot connect to them.
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  if (url.hostname === "[::]") url.hostname = "[::1]";
  if (hasScheme || (isLocalHost(url.hostname) && url.port !== "443")) return url;
  return new URL(`https://${text}`);
}

function basePathOf({ origin, hostname, port }: URL, pasted: string, api: Api): string {
  const path = pasted.replace(/(\/v1)+(\/models|\/completions)?$/i, "/v1");
  if (AZURE_RESOURCE.test(hostname) && /^(\/v1|\/api\/projects\/[^/]+)?$/.test(path))
    return api === "anthropic" ? "/anthropic" : "/openai/v1";
  // Anthropic's SDK adds the version itself.
  if (api === "anthropic") return path.replace(/\/v1$/, "");

  const profile = profileNamed(profileAt(origin) ?? "");
  // Of the local servers, only Ollama has a port that nothing else uses.
  if (!profile?.baseUrl || (profile.isLocal && port && port !== OLLAMA_PORT)) return path;
  const usual = new URL(profile.baseUrl);
  if (!profile.isLocal && usual.hostname !== hostname) return path;
  const isIncomplete = ["/v1", "/api"].includes(path) || usual.pathname.startsWith(`${path}/`);
  return isIncomplete && profile.api !== "anthropic" ? usual.pathname : path;
}
