// Reads GitHub's REST API as GitHub asks pollers to: one request at a time, with ETags, and not during a rate limit.

import * as z from "zod";
import { describeIssues, messageOf, TillerError } from "../../../../../../shared/protocol/errors";
import { textHead } from "../../../../../../shared/util/truncate";
import type { SourceContext } from "../source-task";

const TIMEOUT_MS = 30_000;
const MAX_REDIRECTS = 5;
/** The wait after a secondary rate limit that names no time. It doubles for as long as the limit lasts. */
const FIRST_BACKOFF_MS = 60_000;
const MAX_BACKOFF_MS = 3_600_000;

interface Page<T> {
  value: T;
  etag: string | null;
  next: string | undefined;
}

/** One request has failed, and others may still work. */
export class RequestRefused extends Error {}

export class GitHubApi {
  /** The time of GitHub's last answer by GitHub's clock, since this machine's clock may be wrong. */
  now = 0;
  /** No request is sent before this time, which is by this machine's clock. */
  heldUntil = 0;
  private backoffMs = FIRST_BACKOFF_MS;
  private readonly base: URL;
  /** The pages that this round has read, by URL. `earlierPages` has those of the round before. */
  private pages = new Map<string, Page<unknown>>();
  private earlierPages = this.pages;

  constructor(private readonly context: SourceContext) {
    const { apiUrl = "https://api.github.com", repository } = context.source;
    this.base = new URL(`${apiUrl.replace(/\/+$/, "")}/repos/${repository}`);
  }

  /** Forgets the pages that the round did not need. */
  endRound(): void {
    this.earlierPages = this.pages;
    this.pages = new Map<string, Page<unknown>>();
    this.backoffMs = FIRST_BACKOFF_MS;
  }

  /** `path` is appended to the repository's URL. */
  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return (await this.page(this.base.href + path, schema)).value;
  }

  /** Reads page after page, and stops after the first page with an item that `isWanted` rejects. */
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
        throw new RequestRefused(`The answer from ${url} is not what GitHub's API gives (${cause}). Check \`apiUrl\`.`);
      }
      page = { value: parsed.data, etag: headers.get("etag"), next: nextIn(headers, url) };
    }
    // A full last page keeps its ETag when another page begins after it, so it has to be read without one.
    const mayGetNextPage = !page.next && Array.isArray(page.value) && page.value.length >= 100;
    this.pages.set(url, mayGetNextPage ? { ...page, etag: null } : page);
    return page;
  }

  private async request(url: string, etag?: string | null, hops = 0): Promise<{ response: Response; body: string }> {
    const { services, signal } = this.context;
    const { origin, pathname } = new URL(url);
    if (origin !== this.base.origin)
      throw new RequestRefused(`GitHub points to ${origin}, which is not sent the token.`);
    if (Date.now() < this.heldUntil) throw this.limitReached();
    const token = await this.token();
    const send = (await services.network.fetchFor((await services.settings.user()).settings.network)) ?? fetch;
    const headers = {
      accept: "application/vnd.github+json",
      "x-github-api-version": "2022-11-28",
      "user-agent": "Tiller",
      authorization: `Bearer ${token}`,
      ...(etag && { "if-none-match": etag }),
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

    const reason = textHead(z.object({ message: z.string() }).safeParse(jsonIn(body)).data?.message ?? "", 300);
    const answer = `GitHub answered ${pathname} with ${status}${reason ? ` (${reason})` : ""}.`;
    if (status !== 401)
      throw new RequestRefused(status < 500 ? `${answer} Check \`repository\`, and what the token may read.` : answer);
    services.models.keys.expire(token);
    throw new TillerError("authentication", `${answer} The token is wrong or has expired.`);
  }

  /**
   * Starts the wait that the response asks for, which a successful response can do too. Returns whether the request was
   * refused for a rate limit.
   */
  private noteLimits({ status, headers }: Response, body: string): boolean {
    const isSpent = headers.get("x-ratelimit-remaining") === "0";
    const untilReset = isSpent ? Number(headers.get("x-ratelimit-reset")) * 1000 - this.now : 0;
    const waitMs = Math.max(untilReset || 0, Number(headers.get("retry-after")) * 1000 || 0);
    const isLimited = status === 429 || (status === 403 && (isSpent || waitMs > 0 || /rate limit/i.test(body)));
    if (waitMs > 0) this.heldUntil = Date.now() + waitMs;
    else if (isLimited) {
      this.heldUntil = Date.now() + this.backoffMs;
      this.backoffMs = Math.min(2 * this.backoffMs, MAX_BACKOFF_MS);
    }
    return isLimited;
  }

  private limitReached(): TillerError {
    const time = new Date(this.heldUntil).toISOString();
    return new TillerError("providerBusy", `GitHub's rate limit is reached. Polling resumes at ${time}.`);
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
      throw new TillerError("authentication", "Invalid token: it has a space or a character that no token has.");
    return token;
  }
}

/**
 * `AbortSignal.any` is avoided, because it would leak a little memory for every request on a signal that lives for
 * weeks.
 */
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
