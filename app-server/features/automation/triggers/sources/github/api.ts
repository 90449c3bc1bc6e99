// Reads GitHub's REST API as it asks pollers to: one request at a time, conditionally, and not while it says to wait.

import * as z from "zod";
import { describeIssues, messageOf, TillerError } from "../../../../../../shared/protocol/errors";
import { textHead } from "../../../../../../shared/util/truncate";
import type { SourceContext } from "../part";

const TIMEOUT_MS = 30_000;
const MAX_REDIRECTS = 5;
/** For a secondary rate limit that names no time. It doubles while the limit lasts. */
const FIRST_HOLD_MS = 60_000;
const LONGEST_HOLD_MS = 3_600_000;

interface Page<T> {
  value: T;
  etag: string | null;
  next: string | undefined;
}

/** One request has failed, and others may still work. */
export class Refused extends Error {}

export class GitHubApi {
  /** GitHub's clock at its last answer. This machine's may be wrong. */
  now = 0;
  /** By this machine's clock. */
  heldUntil = 0;
  private hold = FIRST_HOLD_MS;
  private readonly base: URL;
  /** By address: what this round has read, and what the one before did. */
  private pages = new Map<string, Page<unknown>>();
  private earlierPages = this.pages;

  constructor(private readonly context: SourceContext) {
    const { apiUrl = "https://api.github.com", repository } = context.source;
    this.base = new URL(`${apiUrl.replace(/\/+$/, "")}/repos/${repository}`);
  }

  /** Forgets the pages that the round did not need. */
  endRound(): void {
    [this.earlierPages, this.pages, this.hold] = [this.pages, new Map<string, Page<unknown>>(), FIRST_HOLD_MS];
  }

  /** `path` goes on from the repository's address. */
  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return (await this.page(this.base.href + path, schema)).value;
  }

  /** Page after page, up to the first item that `isWanted` turns down. */
  async list<T>(path: string, schema: z.ZodType<T[]>, isWanted: (item: T) => boolean = () => true): Promise<T[]> {
    const items: T[] = [];
    const visited = new Set<string>();
    let url: string | undefined = `${this.base.href}${path}${path.includes("?") ? "&" : "?"}per_page=100`;
    while (url && !visited.has(url)) {
      visited.add(url);
      const { value, next }: Page<T[]> = await this.page(url, schema);
      items.push(...value.filter(isWanted));
      url = value.every(isWanted) ? next : undefined;
    }
    return items;
  }

  private async page<T>(url: string, schema: z.ZodType<T>): Promise<Page<T>> {
    let page = (this.pages.get(url) ?? this.earlierPages.get(url)) as Page<T> | undefined;
    const { response, body } = await this.request(url, page?.etag);
    const { headers, status } = response;
    if (!page || status !== 304) {
      const parsed = schema.safeParse(jsonIn(body));
      if (!parsed.success) {
        const cause = textHead(describeIssues(parsed.error), 300);
        throw new Refused(`The answer from ${url} is not what GitHub's API gives (${cause}). Check \`apiUrl\`.`);
      }
      page = { value: parsed.data, etag: headers.get("etag"), next: nextIn(headers, url) };
    }
    // A full last page stays the same when another begins after it, so it has to be read anew.
    const mayGoOn = !page.next && Array.isArray(page.value) && page.value.length >= 100;
    this.pages.set(url, mayGoOn ? { ...page, etag: null } : page);
    return page;
  }

  private async request(url: string, etag?: string | null, hops = 0): Promise<{ response: Response; body: string }> {
    const { services, signal } = this.context;
    const { origin, pathname } = new URL(url);
    if (origin !== this.base.origin) throw new Refused(`GitHub points to ${origin}, which is not sent the token.`);
    if (Date.now() < this.heldUntil) throw this.limitReached();
    const token = await this.token();
    const send = (await services.network.fetchFor((await services.settings.user()).settings.network)) ?? fetch;
    const headers = {
      ...{ accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28", "user-agent": "Tiller" },
      ...{ authorization: `Bearer ${token}`, ...(etag && { "if-none-match": etag }) },
    };
    const { response, body } = await withDeadline(signal, async (signal) => {
      const response = await send(url, { headers, redirect: "manual", signal });
      return { response, body: await response.text() };
    }).catch((error: Error) => {
      throw new TillerError("unreachable", `Cannot reach ${origin}: ${messageOf(error.cause ?? error)}.`);
    });

    const { status } = response;
    this.now = Date.parse(response.headers.get("date") ?? "") || Date.now();
    const isLimited = this.noteLimits(response, body);
    if (response.ok || status === 304) return { response, body };
    if (isLimited) throw this.limitReached();
    const location = status < 400 && response.headers.get("location");
    if (location && hops < MAX_REDIRECTS) return this.request(new URL(location, url).href, etag, hops + 1);

    const said = textHead(z.object({ message: z.string() }).safeParse(jsonIn(body)).data?.message ?? "", 300);
    const answer = `GitHub answered ${pathname} with ${status}${said ? ` (${said})` : ""}.`;
    if (status !== 401)
      throw new Refused(status < 500 ? `${answer} Check \`repository\`, and what the token may read.` : answer);
    services.models.keys.expire(token);
    throw new TillerError("authentication", `${answer} The token is wrong or has expired.`);
  }

  /** Returns whether a refusal is for a rate limit. A last request that is allowed starts the wait too. */
  private noteLimits({ status, headers }: Response, body: string): boolean {
    const isSpent = headers.get("x-ratelimit-remaining") === "0";
    const untilReset = isSpent ? Number(headers.get("x-ratelimit-reset")) * 1000 - this.now : 0;
    const named = Math.max(untilReset || 0, Number(headers.get("retry-after")) * 1000 || 0);
    const isLimited = status === 429 || (status === 403 && (isSpent || named > 0 || /rate limit/i.test(body)));
    if (named > 0) this.heldUntil = Date.now() + named;
    else if (isLimited) {
      this.heldUntil = Date.now() + this.hold;
      this.hold = Math.min(2 * this.hold, LONGEST_HOLD_MS);
    }
    return isLimited;
  }

  private limitReached(): TillerError {
    const time = new Date(this.heldUntil).toISOString();
    return new TillerError("providerBusy", `GitHub's rate limit is reached. Polling goes on at ${time}.`);
  }

  private async token(): Promise<string> {
    const { services, source, signal } = this.context;
    const { tokenEnv: variable, tokenCommand } = source;
    // Without the host, gh would hand out its token for github.com, whichever server is asked.
    const host = this.base.host.replace(/^api\./, "").replace(/[^\w.:-]/g, "");
    const command = tokenCommand ?? (variable ? undefined : `gh auth token --hostname ${host}`);
    const setting = tokenCommand ? "tokenCommand" : `command \`${command}\``;
    const token = await services.models.keys.secret({ variable, command, setting }, signal);
    if (!token)
      throw new TillerError("missingKey", `It has no token: ${variable} was not set when the daemon started.`);
    // The error for a bad header would show the token.
    if (/[^!-~]/.test(token))
      throw new TillerError("authentication", "The token has a space or a character that no token has.");
    return token;
  }
}

/** `AbortSignal.any` would leave a trace of every request on a signal that lives for weeks. */
async function withDeadline<T>(stop: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  stop.throwIfAborted();
  const controller = new AbortController();
  const abort = (): void => controller.abort(new Error("it did not answer in time"));
  const timer = setTimeout(abort, TIMEOUT_MS);
  stop.addEventListener("abort", abort);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    stop.removeEventListener("abort", abort);
  }
}

function nextIn(headers: Headers, from: string): string | undefined {
  const link = /<([^<>]+)>;\s*rel="next"/.exec(headers.get("link") ?? "")?.[1];
  return link && new URL(link, from).href;
}

function jsonIn(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}
