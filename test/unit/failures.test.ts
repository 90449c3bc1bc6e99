import assert from "node:assert/strict";
import { explainFailure } from "../../app-server/platform/models/errors/failures";
import { HttpError } from "../../app-server/platform/models/errors/http-error";

const endpoint = { provider: "p", model: "m", baseUrl: "http://127.0.0.1/v1", apiKey: "sk-key" };

function explain(status: number, body: unknown, headers = {}) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return explainFailure(
    new Error("Connection error.", { cause: new HttpError(status, new Headers(headers), text) }),
    endpoint,
  );
}
const worded = (message: string, more = {}) => ({ error: { message, ...more } });

// The errors are modelled on providers' docs and their users' reports. None was captured from a live service.
describe("a provider's 400", () => {
  const cases = {
    contextOverflow: [
      "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
      "Your request exceeded model token limit: 262144",
      "Range of input length should be [1, 129024]",
      "`inputs` tokens + `max_new_tokens` must be <= 4096",
      "The decoder prompt (length 5000) is longer than the maximum model length of 4096",
      "Input tokens exceed the configured limit of 272000 tokens",
      "The maximum context length is 200000 (240000 of text input, 1600 of image input)",
      "This model's maximum context length is 8192. type: 'invalid_request_error'",
      "Invalid request: the number of tokens exceeds the context window",
      "Invalid request: input token count exceeds the maximum number of tokens allowed",
      "tokens in request more than max tokens allowed",
      "context_overflow",
      "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)",
    ],
    providerBusy: [
      "Model was unloaded while the request was still in queue.",
      "The model has crashed without additional information.",
      'Failed to load model "m". Error: Operation canceled.',
    ],
    modelDeclined: ["Output blocked by content filtering policy"],
    providerRefused: [
      "max_tokens is too large: 32000",
      "Invalid schema for function 'read_image'",
      "image exceeds 5 MB maximum",
      "Invalid value for max token",
      "Prefill memory guard: it would require 15 GB. Free memory or reduce context length.",
    ],
    unknownModel: ["The model `m` does not exist", "Invalid model name", "model 'llama3.2-vision:11b' not found"],
    authentication: [
      "API key not valid. Please pass a valid API key.",
      "Incorrect API key provided: xa***",
      "Invalid token provided",
    ],
    missingWorkspace: ["anthropic-workspace-id is required when authenticating with an identity-linked API key"],
  };
  for (const [kind, messages] of Object.entries(cases)) {
    for (const message of messages)
      it(`is ${kind}: ${message}`, () => assert.equal(explain(400, worded(message)).kind, kind));
  }
});

describe("a provider's error", () => {
  it("objects to earlier reasoning by an item's id, or from inside a stream", () => {
    assert.equal(explain(400, worded("Item with id 'fc_0a46' not found.")).details.objectsTo, "reasoning");
    const inStream = new Error("The encrypted content could not be verified.");
    assert.equal(explainFailure(inStream, endpoint).details.objectsTo, "reasoning");
  });

  const shapes = {
    "a list": [{ error: { code: 400, message: "The reason", status: "INVALID_ARGUMENT" } }],
    "a string": { error: "The reason" },
    "a message at the top": { object: "error", message: "The reason" },
    "a detail": { detail: "The reason" },
    "a list of details": { message: { detail: [{ loc: ["body", "x"], msg: "The reason", input: "The user's text" }] } },
    "the upstream provider's JSON": worded("Provider returned error", {
      metadata: { raw: JSON.stringify(worded("The reason")) },
    }),
    "plain text": "The reason",
    "a web page": "<html><head><title>The reason</title></head><body>The user's text</body></html>",
    "an unknown shape": { why: "The reason" },
  };
  for (const [shape, body] of Object.entries(shapes)) {
    it(`shows its reason from ${shape}`, () => {
      const { message } = explain(400, body);
      assert.match(message, /The reason/);
      assert.doesNotMatch(message, /The user's text/);
    });
  }

  const perDay = { details: [{ violations: [{ quotaId: "RequestsPerDayPerModel" }] }, { retryDelay: "9s" }] };
  const final: [string, number, unknown, RegExp][] = [
    ["a 403 for the region", 403, worded("Country, region, or territory not supported"), /denied access/],
    ["a 403 for the model", 403, worded("Project has no access to m", { code: "model_not_found" }), /denied access/],
    ["a 403 for the key's budget", 403, worded("Key limit exceeded"), /spend limit/],
    ["a 403 from a firewall", 403, "<!doctype html><title>Blocked</title>", /web page/],
    ["a 429 for credit", 429, worded("You exceeded your current quota", { code: "insufficient_quota" }), /spend limit/],
    [
      "a 429 for a spend limit",
      429,
      worded("Limit reached", { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } }),
      /spend limit/,
    ],
    ["a 400 for a spend limit", 400, worded("You have reached your specified API usage limits."), /spend limit/],
    ["a 429 for the day's quota", 429, [worded("You exceeded your current quota", perDay)], /used up/],
    ["a 429 for the month's quota", 429, worded("You have exceeded the monthly usage quota."), /used up/],
    ["a 403 for the week's quota", 403, worded("You've reached your weekly (7-day) usage limit."), /used up/],
    ["a 403 for the balance", 403, { message: "Insufficient account balance" }, /spend limit/],
    ["a 401 for the balance", 401, worded("Insufficient balance"), /spend limit/],
    ["a 404 for tools", 404, worded("No endpoints found that support tool use."), /cannot call tools/],
    ["a 500 for memory", 500, worded("model requires more system memory (20 GiB) than is available"), /memory/],
    ["a sign-in page", 200, "<html><title>Sign in</title></html>", /web page/],
  ];
  for (const [name, status, body, pattern] of final) {
    it(`is neither a bad key nor worth a wait: ${name}`, () => {
      const { kind, message } = explain(status, body);
      assert.equal(kind, "providerRefused");
      assert.match(message, pattern);
    });
  }

  const waits: [string, number, unknown, object, number | undefined][] = [
    ["a header", 429, worded("Too many tokens, please wait"), { "retry-after": "20" }, 20_000],
    ["its words", 429, worded("Rate limit reached. Please try again in 1m2.5s. See /billing"), {}, 62_500],
    ["whole words", 429, worded("Please try again in 2 minutes 5 seconds."), {}, 125_000],
    ["its words, beside an offer", 429, worded("Limit per min. Add more credits or retry in 5s"), {}, 5000],
    ["nothing, when throttled", 400, worded("Throttling error: Too many tokens, please wait."), {}, undefined],
    ["nothing, when unavailable", 503, worded("Inference is temporarily unavailable"), {}, undefined],
    ["milliseconds", 429, worded("Please try again in 350ms."), {}, 350],
    [
      "Google's details",
      429,
      [worded("You exceeded your current quota", { details: [{ retryDelay: "37s" }] })],
      {},
      37_000,
    ],
    ["a header, for the day's limit", 429, worded("Limit on tokens per day (TPD)"), { "retry-after": "300" }, 300_000],
    ["nothing, when overloaded", 529, worded("Overloaded", { type: "overloaded_error" }), {}, undefined],
    ["nothing, while it loads", 503, worded("Loading model"), {}, undefined],
  ];
  for (const [name, status, body, headers, retryAfterMs] of waits) {
    it(`is waited out, for a time named by ${name}`, () =>
      assert.deepEqual(explain(status, body, headers).details, { isRateLimit: true, retryAfterMs }));
  }

  it("is not waited out if one request is above the limit for a minute", () => {
    const body = worded("Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000.");
    assert.equal(explain(429, body).kind, "contextOverflow");
  });

  it("tells an unknown model from a bad key, and a content filter from a bad request", () => {
    assert.equal(explain(401, worded("Model m is not supported for this format")).kind, "unknownModel");
    assert.equal(explain(401, worded("Unauthorized")).kind, "authentication");
    assert.equal(explain(400, worded("The response was filtered", { code: "content_filter" })).kind, "modelDeclined");
  });

  it("is not judged by the model's words that it quotes", () => {
    const { kind, details } = explain(500, {
      error: `error parsing tool call: raw='"insufficient credits for an image"]'`,
    });
    assert.deepEqual([kind, details], ["providerBusy", {}]);
  });

  it("teaches the window that it names, unless no model has one so small", () => {
    const windowIn = (message) => explain(400, worded(message)).details.contextWindow;
    assert.equal(windowIn("Prompt is too large for model with 131072 maximum context length"), 131_072);
    assert.equal(windowIn("This model's maximum prompt length is 256000"), 256_000);
    assert.equal(windowIn("This model's maximum context length is 3 tokens."), undefined);
  });

  it("is judged by its code inside a stream", () => {
    const inStream = (fields) =>
      explainFailure(Object.assign(new Error("Exceeded token rate limit."), fields), endpoint);
    assert.equal(inStream({ code: "rate_limit_exceeded" }).details.isRateLimit, true);
    assert.equal(inStream({ error: { code: 402, message: "Pay" } }).kind, "providerRefused");
    assert.equal(
      inStream({ error: { error: { type: "invalid_request_error", message: "No" } } }).kind,
      "providerRefused",
    );
  });

  it("names where a redirect leads, without its query", () => {
    const { message } = explain(308, "", { location: "https://llm.example/v1/messages?token=t" });
    assert.match(message, /to https:\/\/llm\.example\/v1\/messages\. /);
  });
});
