// The doctor's report, which is made to be pasted in public.

import { homedir, hostname } from "node:os";
import { basename } from "node:path";
import type { Result } from "../../../../shared/protocol/methods";
import type { Services } from "../../../core/services";
import { build } from "../../../platform/installation";
import { isLocalHost, isSameOrigin } from "../../../platform/models/address";
import { profileNamed } from "../../../platform/models/profiles";
import type { Endpoint } from "../../../platform/models/request";
import type { ModelRules } from "../../../platform/models/rules";
import type { Settings } from "../../../platform/settings/schema";

export type Check = Result<"server/doctor">["checks"][number];

interface Findings {
  /** The checks of the installation. Their details name paths, so the report has only their status. */
  basics: Check[];
  checks: Check[];
  endpoint?: Endpoint;
  learned?: ModelRules;
}

/** A provider's reason for an error may quote any of these. */
const PRIVATE_PATTERNS: [RegExp, string][] = [
  [/\b[a-z][a-z\d+]*:\/\/[^\s"')]+/gi, "[address]"],
  [/[\w.+-]+@[\w-]+(\.[\w-]+)+/g, "[email]"],
  [/\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b|\[[\da-f]*:[\da-f:]+\](:\d+)?/gi, "[address]"],
  [/\b[\w-]+(\.[\w-]+)*\.(com|net|org|io|ai|dev|cloud|local|lan|internal|corp)\b(:\d+)?/gi, "[address]"],
  [/(?<![\w\]])([a-z]:\\|\\\\|~?\/(?=[^\s/]+\/))[^\s"')]+/gi, "[path]"],
  [/\b(org|proj|user|team|acct|wrkspc)[-_][a-z\d]{8,}|\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b|\b\d{12}\b/gi, "[id]"],
  // Providers quote a refused key with its middle left out.
  [/[\w-]*(\*{3,}|\.{3}(?=\w))[\w-]*|\bsk-[\w-]+/g, "[key]"],
];

export function reportOf(services: Services, user: Settings, findings: Findings): string {
  const { basics, checks, endpoint, learned } = findings;
  const scrub = scrubberFor(services, user, endpoint);
  const flaws = basics.filter(({ status }) => status !== "ok").map(({ name, status }) => `${name}: ${status}`);
  const unusable = basics.filter(({ name, status }) => name === "model" && status === "error");
  const facts = [
    ["Tiller", `${build.version} on Node ${process.versions.node}, ${process.platform} ${process.arch}`],
    ["Installation", flaws.length ? `${[...new Set(flaws)].join(", ")} (run tiller doctor for the details)` : "ok"],
    ...(endpoint ? factsAbout(endpoint, learned) : []),
  ];
  const lines = [
    ...facts.map(([name = "", value]) => `${name.padEnd(18)}${value}`),
    "",
    ...[...unusable, ...checks].map(({ name, status, detail }) => status.padEnd(8) + name.padEnd(10) + scrub(detail)),
  ];
  return ["### tiller doctor --thorough", "", "```text", ...lines, "```"].join("\n");
}

function factsAbout(endpoint: Endpoint, learned: ModelRules | undefined): string[][] {
  const { provider, api, profile, baseUrl, model } = endpoint;
  const usual = profileNamed(profile ?? "");
  const isPublic = usual && !usual.isLocal && isSameOrigin(baseUrl, usual.baseUrl);
  const otherPlace = isLocalHost(new URL(baseUrl).hostname) ? "a local address" : "an address of the user's";
  const name = profileNamed(provider) ? provider : "one that the user added";
  return [
    ["Provider", `${name}, at ${isPublic ? new URL(baseUrl).host : otherPlace}`],
    ["API", api],
    ["Profile", profile ?? "none"],
    ["Model", publicNameOf(model)],
    ["Learned", learned ? JSON.stringify(learned, (_, value: unknown) => value ?? null) : "nothing was rejected"],
  ];
}

/** A local server may name a model by its file's path, and a tuned model's name holds its owner's. */
function publicNameOf(model: string): string {
  const isPath = /^([/\\~.]|[a-z]:[/\\]|arn:|(accounts|projects)\/)/i.test(model);
  return isPath ? (model.split(/[/\\]/).at(-1) ?? "") : model.replace(/^(ft:[^:]+):.*/, "$1");
}

function scrubberFor({ secrets, home }: Services, user: Settings, endpoint?: Endpoint): (text: string) => string {
  const ownProviders = Object.keys(user.providers ?? {}).filter((name) => !profileNamed(name));
  const values = [endpoint?.apiKey, ...Object.values({ ...endpoint?.headers, ...endpoint?.query })];
  const hosts = [endpoint && new URL(endpoint.baseUrl).hostname, hostname()];
  const names = [basename(homedir()), process.env.USER, process.env.USERNAME];
  const hidden = [...values, home, homedir(), ...hosts, ...names, ...ownProviders].filter(Boolean) as string[];
  const escaped = hidden.sort((one, other) => other.length - one.length).map((text) => text.replace(/\W/g, "\\$&"));
  const known = new RegExp(`(?<![a-z\\d])(${escaped.join("|")})(?![a-z\\d])`, "gi");
  return (detail) => {
    const named = endpoint ? detail.replaceAll(endpoint.model, publicNameOf(endpoint.model)) : detail;
    // The patterns come first, because a path or an address with a part replaced would no longer match them.
    const general = PRIVATE_PATTERNS.reduce((text, [pattern, mask]) => text.replace(pattern, mask), named);
    return secrets.masker().mask(general.replace(known, "[private]")).replace(/\s+/g, " ").replaceAll("```", "'''");
  };
}
