// A strict stand-in for one repository on GitHub. Each deed shows in its REST API, and returns its webhook delivery.

import assert from "node:assert/strict";
import { createHash, createHmac } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";

export const TOKEN = "token-of-the-test";
const REPOSITORY = { id: 1, name: "shop", full_name: "Acme/shop" };
const FORK = { id: 2, name: "shop", full_name: "stranger/shop" };
const SITE = "https://github.example/Acme/shop";
const HOUR_MS = 3_600_000;

/** What each list takes besides `per_page`. */
const ORDER = { sort: ["created", "updated"], direction: ["asc", "desc"], page: null };
const STATE = { ...ORDER, state: ["open", "closed", "all"] };

export const signatureOf = (secret: string, body: string | Buffer) =>
  `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;

/** Posts a signed webhook. */
export async function post(url: string, secret: string, content, headers = {}) {
  const body = typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content);
  headers = { "x-hub-signature-256": signatureOf(secret, body), ...headers };
  const response = await fetch(url, { method: "POST", body, headers });
  return { status: response.status, headers: response.headers, ...(await response.json()) };
}

export const deliver = (url: string, secret: string, { event, payload }) =>
  post(url, secret, payload, { "x-github-event": event, "content-type": "application/json" });

export async function startGitHub() {
  const [issues, comments, reviews, reviewComments, pushes, checkRuns] = [[], [], [], [], [], []];
  const answers = new EventEmitter();
  const faults = [];
  let lastId = 100;
  let heldUntil = 0;
  // An hour behind, as a machine's clock may be wrong.
  let offset = -HOUR_MS;
  const now = () => Date.now() + offset;
  const time = () => new Date(now()).toISOString().replace(/\.\d+/, "");
  const commit = () => createHash("sha1").update(String(++lastId)).digest("hex");
  const pullOf = (number) => issues.find((issue) => issue.number === number && issue.head);
  const asIssue = ({ head, base, ...issue }) => (head ? { ...issue, id: issue.id + 1e6, pull_request: {} } : issue);
  const delivery = (event, action, parts) =>
    structuredClone({ event, payload: { action, ...parts, repository: REPOSITORY, sender: { login: "reviewer" } } });

  function write(list, body, more) {
    const dates = { created_at: time(), updated_at: time() };
    list.push({ id: ++lastId, user: { login: "reviewer" }, author_association: "MEMBER", body, ...dates, ...more });
    return list.at(-1);
  }

  function touch(number) {
    return Object.assign(issues[number - 1], { updated_at: time() });
  }

  /** The answer to a path within the repository, and for a list the parameters that it takes. */
  function find(path: string) {
    const [, list, key, rest] = /^\/(pulls|issues|commits)\/([\da-f]+)(\/.*)?$/.exec(path) ?? [];
    if (path === "") return { body: REPOSITORY };
    if (path === "/pulls") return { items: issues.filter(({ head }) => head), takes: STATE };
    if (path === "/issues") return { items: issues.map(asIssue), takes: STATE };
    if (path === "/issues/comments") return { items: comments, takes: ORDER };
    if (path === "/pulls/comments") return { items: reviewComments, takes: ORDER };
    if (path === "/activity") return { items: pushes.toReversed(), takes: { after: null } };
    if (list === "pulls" && !rest) return { body: pullOf(Number(key)) };
    if (list === "issues" && !rest) return { body: issues[Number(key) - 1] && asIssue(issues[Number(key) - 1]) };
    if (list === "pulls" && rest === "/reviews")
      return { items: reviews.filter(({ number }) => number === Number(key)), takes: { page: null } };
    if (list === "commits" && rest === "/check-runs")
      return { items: checkRuns.filter(({ head_sha }) => head_sha === key), takes: { page: null }, as: "check_runs" };
    assert.fail(`GitHub has no ${path}`);
  }

  function pageOf(path: string, query: URLSearchParams, { items, takes, as }) {
    for (const [name, value] of query)
      assert.ok(name === "per_page" || (name in takes && (takes[name]?.includes(value) ?? true)), `${path}?${name}`);
    const state = takes.state ? (query.get("state") ?? "open") : "all";
    items = items.filter((item) => state === "all" || item.state === state);
    const by = `${query.get("sort")}_at`;
    if (query.has("sort")) items.sort((a, b) => a[by].localeCompare(b[by]) || a.id - b.id);
    if (query.get("direction") === "desc") items.reverse();

    const size = Math.min(Number(query.get("per_page") ?? 30), 100);
    const cursor = "after" in takes ? "after" : "page";
    const page = Number(query.get(cursor) ?? 1);
    const part = items.slice((page - 1) * size, page * size);
    query.set(cursor, String(page + 1));
    const link = items.length > page * size && `<${github.url}/repositories/1${path}?${query}>; rel="next"`;
    return { body: as ? { total_count: items.length, [as]: part } : part, headers: link ? { link } : {} };
  }

  function answer({ method, url, headers }) {
    assert.equal(method, "GET");
    assert.equal(headers.accept, "application/vnd.github+json");
    assert.equal(headers["x-github-api-version"], "2022-11-28");
    assert.ok(headers["user-agent"]);
    assert.ok(now() >= heldUntil, `${url} was asked for while a rate limit held`);
    if (headers.authorization !== `Bearer ${github.token}`)
      return { status: 401, body: { message: "Bad credentials" } };
    const { pathname, searchParams } = new URL(url, github.url);
    const path = /^\/(?:repos\/acme\/shop|repositories\/1)(\/.*|)$/i.exec(pathname)?.[1];
    const refusal = path === undefined ? undefined : github.refuse(path);
    if (refusal) {
      const { "retry-after": seconds = 0, "x-ratelimit-reset": reset = 0 } = refusal.headers ?? {};
      heldUntil = Math.max(now() + seconds * 1000, reset * 1000);
      return refusal;
    }
    const found = path === undefined ? {} : find(path);
    const { body, headers: more } = found.items ? pageOf(path, searchParams, found) : found;
    if (!body) return { status: 404, body: { message: "Not Found" } };
    const etag = `W/"${createHash("sha256").update(JSON.stringify(body)).digest("hex")}"`;
    return headers["if-none-match"] === etag ? { status: 304 } : { status: 200, body, headers: { etag, ...more } };
  }

  const server = createServer((request, response) => {
    const date = new Date(now()).toUTCString();
    try {
      const { status, body, headers } = answer(request);
      response.writeHead(status, { date, ...headers }).end(JSON.stringify(body));
      answers.emit("answer", github.requests.push({ url: request.url, status }));
    } catch (error) {
      faults.push(error.message);
      response.writeHead(422).end(JSON.stringify({ message: error.message }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const github = {
    url: `http://127.0.0.1:${server.address().port}`,
    token: TOKEN,
    requests: [],
    /** Set it to answer a path with `{status, body, headers}`. A wait that the headers name is enforced. */
    refuse: (_path: string) => undefined,
    now,
    passHours: (hours: number) => void (offset += hours * HOUR_MS),

    /** Waits until a poller has made a whole round that began after this call, and returns its requests. */
    async round() {
      const from = github.requests.length;
      for (;;) {
        const starts = github.requests.flatMap(({ url }, at) => (at >= from && /\/shop$/.test(url) ? at : []));
        if (starts.length > 1) return github.requests.slice(starts[0], starts[1]);
        await once(answers, "answer");
      }
    },

    openIssue(title: string, body: string | null = null) {
      const number = issues.length + 1;
      const issue = write(issues, body, { number, title, state: "open", html_url: `${SITE}/issues/${number}` });
      return delivery("issues", "opened", { issue });
    },

    openPull(branch: string, { isFork = false, sha = commit() } = {}) {
      const number = issues.length + 1;
      const pull = write(issues, null, {
        ...{ number, title: "Count quantities", state: "open", html_url: `${SITE}/pull/${number}` },
        head: { ref: branch, sha, repo: isFork ? FORK : REPOSITORY },
        base: { ref: "main", sha: commit(), repo: REPOSITORY },
      });
      return delivery("pull_request", "opened", { number, pull_request: pull });
    },

    comment(number: number, body: string) {
      const issue = asIssue(touch(number));
      const comment = write(comments, body, {
        html_url: `${issue.html_url}#issuecomment-${lastId + 1}`,
        issue_url: `${github.url}/repos/Acme/shop/issues/${number}`,
      });
      return delivery("issue_comment", "created", { issue, comment });
    },

    editComment(index: number, body: string) {
      const comment = Object.assign(comments[index], { body, updated_at: time() });
      const issue = asIssue(touch(Number(comment.issue_url.split("/").at(-1))));
      return delivery("issue_comment", "edited", { issue, comment });
    },

    /** The API has the state in upper case, and a webhook in lower. */
    review(number: number, state: string, body = "") {
      const review = write(reviews, body, { number, state: state.toUpperCase(), submitted_at: time() });
      return delivery("pull_request_review", "submitted", {
        pull_request: touch(number),
        review: { ...review, state },
      });
    },

    commentOnCode(number: number, body: string) {
      const comment = write(reviewComments, body, {
        ...{ path: "cart.js", line: 2, diff_hunk: "@@ -1 +1,2 @@\n let total = 0;\n+total += price;" },
        html_url: `${SITE}/pull/${number}#discussion_r${lastId + 1}`,
        pull_request_url: `${github.url}/repos/Acme/shop/pulls/${number}`,
      });
      return delivery("pull_request_review_comment", "created", { pull_request: touch(number), comment });
    },

    /** A push and its check. As on GitHub, the check lists every pull request from an own branch of that name. */
    check(branch: string, conclusion: string, { isFork = false, sha = commit(), summary = "" } = {}) {
      const pulls = issues.filter(({ head }) => head?.ref === branch && head.repo === REPOSITORY);
      if (!isFork) {
        pushes.push({ id: ++lastId, ref: `refs/heads/${branch}`, after: sha, timestamp: time() });
        for (const { head } of pulls) head.sha = sha;
      }
      const run = {
        ...{ id: ++lastId, name: "test", head_sha: sha, status: "completed", conclusion, completed_at: time() },
        ...{ html_url: `${SITE}/runs/${lastId}`, app: { slug: "github-actions" }, output: { title: null, summary } },
        pull_requests: pulls.map(({ number, head, base }) => structuredClone({ number, head, base })),
      };
      checkRuns.push(run);
      return delivery("check_run", "completed", { check_run: { ...run, check_suite: { head_branch: branch } } });
    },

    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
      assert.deepEqual(faults, []);
    },
  };
  return github;
}
