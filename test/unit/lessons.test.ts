import assert from "node:assert/strict";
import { rulesOf } from "../../app-server/platform/models/profiles";
import { Reply } from "../../app-server/platform/models/reply";
import { mergeRules } from "../../app-server/platform/models/rules";
import { sendRequest } from "../../app-server/platform/models/send";

const call = { type: "toolCall", call: { callId: "call_1", name: "Look", arguments: "{}" } };
const REASONING = {
  thinker: { type: "reasoning", text: "Hm.", native: { reasoning_content: "Hm." } },
  alias: { type: "reasoning", text: "Hm.", native: { type: "thinking", thinking: "Hm.", signature: "S" } },
};
const tool = (name: string, properties = {}) => ({
  name,
  description: "",
  inputSchema: { type: "object", properties },
  hasLargeInput: true,
});
const TOOLS = [tool("Look"), tool("mcp__s__odd", { "a[]": { type: ["string", "null"] } })];
const MANY_TOOLS = Array.from({ length: 30 }, (_, index) => tool(index === 29 ? "Look" : `mcp__s__t${index}`));

const ANSWERS = {
  anthropic: [
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "OK" } },
    { type: "message_stop" },
  ],
  openai: [
    { type: "response.output_text.delta", output_index: 0, delta: "OK" },
    { type: "response.completed", response: {} },
  ],
  "openai-chat": [{ choices: [{ delta: { content: "OK" }, finish_reason: "stop" }] }],
};

/** Sends a request twice to a server that `rejects` some bodies, and keeps what the first one has taught. */
async function sendTwice(ref: string, rejects, { effort = "default", tools = TOOLS, ...settings } = {}) {
  const [api, model] = ref.split("/");
  const bodies = [];
  async function fetch(_url, init) {
    bodies.push(JSON.parse(init.body));
    const error = rejects(bodies.at(-1), init.body);
    if (error)
      return Response.json({ error: error.message ? error : { message: error } }, { status: error.status ?? 400 });
    const frames = ANSWERS[api].map(
      (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
    );
    return new Response(frames.join(""), { headers: { "content-type": "text/event-stream" } });
  }
  const messages = [
    { role: "user", text: "Go." },
    { role: "assistant", model: ref, parts: [REASONING[model] ?? [], call].flat() },
    { role: "tool", callId: "call_1", text: "Seen." },
    { role: "user", text: "And then?" },
  ];
  let learned;
  async function send() {
    const rules = mergeRules(rulesOf(undefined, model), learned);
    const endpoint = {
      ...settings,
      ref,
      api,
      model,
      provider: api,
      rules,
      baseUrl: "http://127.0.0.1/v1",
      headers: {},
      fetch,
    };
    const request = { system: "System.", tools, messages, effort, cacheKey: "k" };
    const reply = new Reply();
    await sendRequest(
      { endpoint, request, reply, signal: new AbortController().signal },
      async (more) => (learned = more),
    );
    return { notices: reply.notices, requests: bodies.splice(0) };
  }
  const first = await send();
  const second = await send();
  return { first, second, learned, accepted: second.requests.at(-1) };
}

const has = (text: string, error) => (_body, raw) => raw.includes(text) && error;

// The errors are modelled on providers' docs and their users' reports. None was captured from a live service.
describe("a rejected request is changed, and the change is remembered", () => {
  const cases: [string, string, unknown, object?, ((accepted) => unknown)?][] = [
    ["stream_options", "openai-chat/x", has("stream_options", 'json: unknown field "stream_options"')],
    [
      "a field named in a path",
      "openai-chat/x",
      has("stream_options", {
        message: { detail: [{ loc: ["body", "stream_options"], msg: "Extra inputs are not permitted" }] },
      }),
    ],
    [
      "reasoning_content",
      "openai-chat/thinker",
      has("reasoning_content", "'messages.2' : property 'reasoning_content' is unsupported"),
    ],
    [
      "missing reasoning_content",
      "openai-chat/x",
      (_, raw) =>
        !raw.includes("reasoning_content") &&
        "thinking is enabled but reasoning_content is missing in assistant tool call message",
    ],
    [
      "a missing thought signature",
      "openai-chat/x",
      (_, raw) =>
        !raw.includes("thought_signature") && "Function call is missing a thought_signature in functionCall parts.",
    ],
    [
      "the order of roles",
      "openai-chat/x",
      ({ messages }) =>
        messages.at(-2).role === "tool" && {
          status: 500,
          message: "After the optional system message, conversation roles must alternate",
        },
    ],
    ["the system role", "openai-chat/x", has('"system"', "System role not supported")],
    ["null content", "openai-chat/x", has('"content":null', "invalid message content type: <nil>")],
    [
      "call ids",
      "openai-chat/x",
      has("call_1", "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."),
    ],
    [
      "max_tokens by name",
      "openai-chat/x",
      has(
        '"max_tokens"',
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
      ),
      { maxOutputTokens: 9000 },
      (body) => body.max_completion_tokens === 9000,
    ],
    [
      "max_tokens by value",
      "openai-chat/x",
      ({ max_tokens }) => max_tokens > 8192 && "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
      { maxOutputTokens: 64_000 },
      (body) => body.max_tokens === 8192,
    ],
    [
      "Anthropic's limit",
      "anthropic/glm",
      ({ max_tokens }) =>
        max_tokens > 16_384 &&
        "max_tokens: 32000 > 16384, which is the maximum allowed number of output tokens for m-20250514",
      {},
      (body) => body.max_tokens === 16_384,
    ],
    [
      "an effort, with the others named",
      "openai/gpt-5.2",
      has('"max"', {
        message:
          "Unsupported value: 'max' is not supported with this model. Supported values are: 'none', 'low', 'medium', 'high', and 'xhigh'.",
        param: "reasoning.effort",
      }),
      { effort: "max" },
      (body) => body.reasoning.effort === "xhigh",
    ],
    [
      "an effort, with only higher ones",
      "openai-chat/x",
      has('"medium"', "reasoning_effort medium is not supported, supported values: ['high', 'none']"),
      { effort: "medium" },
      (body) => body.reasoning_effort === "high",
    ],
    [
      "an effort, with none named",
      "openai-chat/x",
      has('"xhigh"', 'invalid think value: "xhigh"'),
      { effort: "xhigh" },
      (body) => body.reasoning_effort === "high",
    ],
    ["any effort", "openai-chat/x", has("reasoning_effort", '"x" does not support thinking'), { effort: "low" }],
    [
      "tools with an effort",
      "openai-chat/deployment",
      ({ reasoning_effort }) =>
        reasoning_effort !== "none" &&
        "Function tools with reasoning_effort are not supported. Use /v1/responses or set reasoning_effort to 'none'.",
    ],
    [
      "summaries",
      "openai/gpt-5.6",
      has("summary", {
        message: "Your organization must be verified to generate reasoning summaries.",
        param: "reasoning.summary",
      }),
      {},
      (body) => body.include,
    ],
    ["prompt_cache_key", "openai/gpt-5.6", has("prompt_cache_key", "Unsupported parameter: prompt_cache_key")],
    ["store", "openai/gpt-5.6", has('"store"', "Unknown parameter: 'store'.")],
    [
      "eager streaming",
      "anthropic/claude-sonnet-5-5",
      has("eager_input", "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"),
    ],
    [
      "cache markers",
      "anthropic/claude-sonnet-5-5",
      has("cache_control", "system.0.cache_control: Extra inputs are not permitted"),
    ],
    [
      "progress notes",
      "anthropic/claude-sonnet-5-5",
      has('"updates"', "thinking.adaptive.display: Input should be 'summarized' or 'omitted'"),
      {},
      (body) => body.thinking.display === "summarized",
    ],
    [
      "adaptive thinking",
      "anthropic/claude-sonnet-5-5",
      has("adaptive", "thinking: Input tag 'adaptive' does not match the expected tags"),
    ],
    [
      "a thinking budget",
      "anthropic/alias",
      has(
        "budget_tokens",
        '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort".',
      ),
      { effort: "high" },
      (body) => body.output_config.effort === "high",
    ],
    [
      "a schema's keyword",
      "openai-chat/x",
      has('"null"', "Invalid JSON payload at 'tools[0].function_declarations[1].parameters'"),
      {},
      (body) => body.tools.length === 2,
    ],
    [
      "the number of tools",
      "openai-chat/x",
      ({ tools }) => tools.length > 20 && "'tools' : maximum number of items is 20",
      { tools: MANY_TOOLS },
      ({ tools }) => tools.length === 20 && tools.at(-1).function.name === "Look",
    ],
    ...[
      "Maximum tools limit reached. 30 tools have been provided but the maximum is 20.",
      "At most 20 function declarations can be specified.",
    ].map((message) => [
      message,
      "openai-chat/x",
      ({ tools }) => tools.length > 20 && message,
      { tools: MANY_TOOLS },
      ({ tools }) => tools.length === 20,
    ]),
    [
      "an output limit that is named beside the window",
      "openai-chat/x",
      ({ max_tokens }) =>
        max_tokens > 8192 &&
        "`max_tokens` must be less than or equal to `8192`, which is less than the `context_window`",
      { maxOutputTokens: 16_000 },
      (body) => body.max_tokens === 8192,
    ],
  ];
  for (const [name, ref, rejects, settings, isRight = () => true] of cases) {
    it(`for ${name}`, async () => {
      const { first, second, accepted } = await sendTwice(ref, rejects, settings);
      assert.deepEqual([first.requests.length, second.requests.length], [2, 1]);
      assert.ok(isRight(accepted), JSON.stringify(accepted));
    });
  }

  it("for one field after another", async () => {
    const rejects = (_, raw) =>
      ["prompt_cache_key", "include", "strict"].flatMap((name) =>
        raw.includes(name) ? `Unknown parameter: '${name}'.` : [],
      )[0];
    const { first, second } = await sendTwice("openai/gpt-5.6", rejects);
    assert.deepEqual([first.requests.length, second.requests.length], [4, 1]);
  });

  it("for an MCP tool whose schema is never accepted, which the user is told", async () => {
    const rejects = has("a[]", "tools.1.custom.input_schema.properties: Property keys should match pattern");
    const { second, accepted } = await sendTwice("anthropic/claude-sonnet-5-5", rejects);
    assert.deepEqual([second.requests.length, accepted.tools.length], [1, 1]);
    assert.match(second.notices[0], /rejects the definition of mcp__s__odd/);
  });

  it("but not a change that was beside the point", async () => {
    const { learned } = await sendTwice(
      "openai/gpt-5.6",
      has('"store"', "'store' is unknown, unlike prompt_cache_key"),
    );
    assert.deepEqual(learned, { omit: ["store"] });
  });

  it("but not a limit that follows from this request's size", async () => {
    const rejects = ({ max_tokens }) =>
      max_tokens > 20_000 && `input length and \`max_tokens\` exceed context limit: 180000 + ${max_tokens} > 200000`;
    const { learned, accepted } = await sendTwice("anthropic/claude-sonnet-4-5", rejects);
    assert.deepEqual([learned, accepted.max_tokens], [undefined, 16_000]);
  });

  it("but not a limit that a minute's tokens or an uncounted input set", async () => {
    const minute = ({ max_tokens }) =>
      max_tokens > 7800 && {
        status: 413,
        code: "rate_limit_exceeded",
        message: `Request too large: Limit 8000, Requested ${max_tokens + 200}`,
      };
    const uncounted = ({ max_tokens }) =>
      max_tokens > 12_000 &&
      `The maximum context length is 102400 tokens, and your prompt contains at least ${102_401 - max_tokens} input tokens`;
    for (const [rejects, requests] of [
      [minute, 2],
      [uncounted, 3],
    ]) {
      const { learned, first } = await sendTwice("openai-chat/x", rejects, { maxOutputTokens: 65_536 });
      assert.deepEqual([learned, first.requests.length], [undefined, requests]);
    }
  });

  const passing = [
    ["anthropic/claude-sonnet-5-5", { status: 503, message: "We are down. See the status page for updates." }],
    ["openai-chat/x", { status: 500, message: "The upstream failed despite our best effort" }],
    ["openai-chat/x", { status: 502, message: "No answer to {stream_options: true}" }],
    ["openai-chat/x", { status: 500, message: "Failed to parse input at pos 9: { content: null, invalid" }],
    ["openai-chat/x", { status: 400, message: "tools[3].name: the maximum length is 16" }],
  ];
  for (const [ref, error] of passing) {
    it(`but nothing is changed for: ${error.message}`, async () => {
      let requests = 0;
      await assert.rejects(sendTwice(ref, () => ++requests === 1 && error, { effort: "high", tools: MANY_TOOLS }));
      assert.equal(requests, 1);
    });
  }

  it("and a request that no change mends fails with the server's reason", async () => {
    await assert.rejects(
      sendTwice("openai-chat/x", () => "stream_options is fine, the moon is not"),
      /the moon is not/,
    );
  });
});
