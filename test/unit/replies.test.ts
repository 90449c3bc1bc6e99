import fc from "fast-check";
import assert from "node:assert/strict";
import { Reply } from "../../app-server/platform/models/reply";
import { sendRequest } from "../../app-server/platform/models/send";

const string = { type: "string" };
const properties = {
  file_path: string,
  limit: { anyOf: [{ type: "integer" }, { type: "null" }] },
  all: { type: "boolean" },
  tags: { type: "array", items: string },
  steps: { type: "array", items: { $ref: "#/$defs/step" } },
};
const step = {
  type: "object",
  properties: { status: { type: "string", enum: ["in_progress"] }, n: { type: "number" } },
};
const tools = [
  {
    name: "Read",
    description: "",
    inputSchema: { type: "object", properties, required: ["file_path"], $defs: { step } },
  },
];

const frames = (...events) =>
  events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join("");
const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const saying = (...pieces: string[]) => frames(...pieces.map((content) => chunk({ content })), chunk({}, "stop"));
const calling = (...calls) =>
  frames(...calls.map((call) => chunk({ tool_calls: [{ index: 0, id: "a", function: call }] })), "[DONE]");
const ARGUMENTS = '{"file_path":"a"}';
const READ = ["Read", ARGUMENTS];

/** What Tiller makes of a response's body, with each part as a pair. */
async function read(api: string, body: string, said = "Go.") {
  const fetch = async () => new Response(body);
  const endpoint = {
    ref: "p/m",
    provider: "p",
    model: "m",
    api,
    rules: {},
    baseUrl: "http://127.0.0.1/v1",
    headers: {},
    fetch,
  };
  const request = {
    system: "System.",
    tools,
    messages: [{ role: "user", text: said }],
    effort: "default",
    cacheKey: "k",
  };
  let streamed = "";
  const reply = new Reply((kind, text) => (streamed += kind === "text" ? text : ""));
  await sendRequest({ endpoint, request, reply, signal: new AbortController().signal }, assert.fail);
  const pairs = reply.parts.map((part) => (part.call ? [part.call.name, part.call.arguments] : [part.type, part.text]));
  return { reply, streamed, parts: pairs.filter(([, text]) => text) };
}

describe("a call's name and arguments", () => {
  const repaired = {
    "values as strings": ['{"file_path":"007","limit":"2","all":"True"}', { file_path: "007", limit: 2, all: true }],
    "a list as a string": [
      '{"file_path":"a","steps":"[{\\"status\\":\\"IN_PROGRESS\\",\\"n\\":\\"1.5\\"}]"}',
      { file_path: "a", steps: [{ status: "in_progress", n: 1.5 }] },
    ],
    "one item for a list": ['{"file_path":404,"tags":"x"}', { file_path: "404", tags: ["x"] }],
    "words for nothing": ['{"file_path":"null","limit":"null","all":""}', { file_path: "null" }],
    "names in another style": ['{"filePath":"a","LIMIT":1}', { file_path: "a", limit: 1 }],
    "a short name": ['{"path":"a"}', { file_path: "a" }],
    "JSON in JSON": [JSON.stringify(ARGUMENTS), { file_path: "a" }],
    "a wrapper": [`{"arguments":${ARGUMENTS}}`, { file_path: "a" }],
    "a line break and a trailing comma": ['{"file_path":"a,}\nb",}', { file_path: "a,}\nb" }],
    "a fence and a stray brace": [`\`\`\`json\n${ARGUMENTS}}\n\`\`\``, { file_path: "a" }],
    "the same twice": [`{}${ARGUMENTS}${ARGUMENTS}`, { file_path: "a" }],
  };
  for (const [name, [given, meant]] of Object.entries(repaired)) {
    it(`are repaired: ${name}`, async () => {
      const { parts } = await read("openai-chat", calling({ name: "Read", arguments: given }));
      assert.deepEqual(JSON.parse(parts[0][1]), meant);
    });
  }

  for (const given of [
    '{ "file_path": "[1]" }',
    '{"file_path":"a',
    '{"file_path":"a","limit":1',
    `${ARGUMENTS}{"file_path":"b"}`,
    '{"file_path":{"a":1},"limit":"2 lines","all":"yes","tags":"a, b"}',
    '{"file_path":1.50}',
  ]) {
    it(`stay as they are if they are right, cut off or ambiguous: ${given}`, async () =>
      assert.deepEqual((await read("openai-chat", calling({ name: "Read", arguments: given }))).parts, [
        ["Read", given],
      ]));
  }

  for (const name of ["read", "functions.Read", "Read<|channel|>commentary", " READ "]) {
    it(`name the tool as ${name}`, async () =>
      assert.deepEqual((await read("openai-chat", calling({ name, arguments: ARGUMENTS }))).parts, [READ]));
  }
});

describe("a call that is written as text", () => {
  const formats = [
    "<tool_call>\n<function=Read>\n<parameter=file_path>\na\n</parameter>\n</function>\n</tool_call>",
    "<function=read>\n<parameter=file_path>a</parameter>\n</function>\n</tool_call>",
    `<tool_call>\n{"name": "Read", "arguments": ${ARGUMENTS}}\n</tool_call>`,
    "<tool_call>Read\n<arg_key>file_path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
    '<minimax:tool_call><invoke name="Read"><parameter name="file_path">a</parameter></invoke></minimax:tool_call>',
    '<｜DSML｜tool_calls><｜DSML｜invoke name="Read"><｜DSML｜parameter name="file_path" string="true">a</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜tool_calls>',
    '<｜｜DSML｜｜invoke name="Read"><｜｜DSML｜｜parameter name="file_path">a</｜｜DSML｜｜parameter></｜｜DSML｜｜invoke>',
    '<|tool_call>call:Read{file_path:<|"|>a<|"|>}<tool_call|>',
    `[TOOL_CALLS]Read[ARGS]${ARGUMENTS}`,
    `[TOOL_CALLS] [{"name": "Read", "arguments": ${ARGUMENTS}}]`,
    `<|tool_calls_section_begin|><|tool_call_begin|>functions.Read:0<|tool_call_argument_begin|>${ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>`,
  ];
  for (const markup of formats) {
    it(`becomes a call: ${markup.slice(0, 40).replaceAll("\n", "")}`, async () =>
      assert.deepEqual((await read("openai-chat", saying("I will look.\n", markup))).parts, [
        ["text", "I will look."],
        READ,
      ]));
  }

  it("becomes a call if it is bare JSON, one of several, or inside unclosed reasoning", async () => {
    assert.deepEqual((await read("openai-chat", saying(`{"name": "Read", "parameters": ${ARGUMENTS}}`))).parts, [READ]);
    assert.deepEqual((await read("openai-chat", saying(formats[0], "\n", formats[2]))).parts, [READ, READ]);
    assert.deepEqual((await read("openai-chat", saying("<think>Hm.\n", formats[0]))).parts.at(-1), READ);
  });

  const others = {
    "in a code block": [`It looks like:\n\`\`\`xml\n${formats[0]}\n\`\`\``, false],
    "in a block between tildes": [`It looks like:\n~~~\n${formats[0]}`, false],
    "in a quotation": [`It looks like:\n> ${formats[4]}`, false],
    indented: [`It looks like:\n\n    ${formats[4]}`, true],
    "without its start": ["a</｜DSML｜parameter>\n</｜DSML｜invoke>", true],
    "in Gemini's own words": ["declaration:default_api:Read{file_path:a}", true],
    "mentioned in a sentence": ["The parser looks for <tool_call> tags.", false],
    "JSON about something else": ['{"name": "shop", "arguments": {}}', false],
    "broken off": ["<tool_call>\n<function=Read>\n<parameter=file_path>\na", true],
    "followed by more text": [`${formats[0]}\nThe file says hello.`, true],
    "for an unknown tool": [formats[0].replace("Read", "Erase"), true],
    "as JSON in a code block alone": [`\`\`\`json\n{"name": "Read", "arguments": ${ARGUMENTS}}\n\`\`\``, true],
  };
  for (const [name, [text, isTold]] of Object.entries(others)) {
    it(`does not run if it is ${name}`, async () => {
      const { parts, reply } = await read("openai-chat", saying(text));
      assert.deepEqual([parts, reply.hasUnreadCall], [[["text", text]], isTold]);
    });
  }

  it("does not run if it is quoted from a file", async () => {
    const file = formats[0]
      .split("\n")
      .map((line, index) => `${index + 1}\t${line}`)
      .join("\n");
    const { parts } = await read("openai-chat", saying("The file says:\n", formats[0]), file);
    assert.deepEqual(
      parts.map(([type]) => type),
      ["text"],
    );
  });
});

describe("reasoning between tags", () => {
  it("never streams as text, wherever the pieces are cut", async () => {
    const text = "\n<think>a < b </thin</think>\n\nUse <think> tags.";
    const property = fc.asyncProperty(fc.uniqueArray(fc.nat(text.length)), async (cuts) => {
      const ends = [0, ...cuts.toSorted((a, b) => a - b)];
      const { parts, streamed } = await read(
        "openai-chat",
        saying(...ends.map((start, index) => text.slice(start, ends[index + 1]))),
      );
      assert.deepEqual(parts, [
        ["reasoning", "a < b </thin"],
        ["text", "Use <think> tags."],
      ]);
      assert.equal(streamed, "Use <think> tags.");
    });
    await fc.assert(property, { seed: 2026, numRuns: 50 });
  });

  it("is found by its closing tag alone", async () =>
    assert.deepEqual((await read("openai-chat", saying("Hm.\n</think>\n\nYes."))).parts, [
      ["reasoning", "Hm.\n"],
      ["text", "Yes."],
    ]));

  for (const text of [
    "<th",
    "<table>",
    "Strip `</think>`\nfirst.",
    "```\n</think>\n```",
    "It ends:\n\n    x</think>\n\nStrip it.",
    "\n \n<t",
  ])
    it(`is not seen in ${JSON.stringify(text)}`, async () =>
      assert.deepEqual((await read("openai-chat", saying(text))).parts, [["text", text]]));
});

describe("an unusual stream", () => {
  const item = { type: "function_call", id: "fc_1", call_id: "a", name: "Read", arguments: "" };
  const whole = { ...item, arguments: ARGUMENTS };
  const event = (type, fields) => ({ type: `response.${type}`, ...fields });
  const completed = (...output) => event("completed", { response: { output } });
  const use = { type: "tool_use", id: "a", name: "Read", input: { file_path: "a" } };
  const message = { role: "assistant", tool_calls: [{ id: "a", function: { name: "Read", arguments: ARGUMENTS } }] };

  const calls = {
    "openai-chat": {
      "a name in pieces": calling({ name: "Re" }, { name: "ad" }, { arguments: ARGUMENTS }),
      "arguments in pieces, and then whole": calling(
        { name: "Read", arguments: '{"file_' },
        { arguments: 'path":"a"}' },
        { name: "Read", arguments: ARGUMENTS },
      ),
      "empty arguments first": calling({ name: "Read", arguments: "{}" }, { name: "Read", arguments: ARGUMENTS }),
      ...Object.fromEntries(
        Object.entries({
          "an index that counts up": { index: 1, function: { arguments: 'path":"a"}' } },
          "an index that is left out": { function: { arguments: 'path":"a"}' } },
          "a new id for each piece": { index: 0, id: "b", function: { name: "Read", arguments: 'path":"a"}' } },
        }).map(([name, rest]) => [
          name,
          frames(
            chunk({ tool_calls: [{ index: 0, id: "a", function: { name: "Read", arguments: '{"file_' } }] }),
            chunk({ tool_calls: [rest] }, "tool_calls"),
          ),
        ]),
      ),
      "an empty error beside it": frames({ ...chunk(message, "stop"), error: { message: "" } }),
      "DeepSeek's opening tag before it": frames(
        chunk({ content: "\n\n<｜DSML｜function_calls" }),
        chunk(message, "stop"),
      ),
      "the old function_call": frames(
        chunk({ function_call: { name: "Read", arguments: ARGUMENTS } }, "function_call"),
      ),
      "a whole completion": JSON.stringify({ choices: [{ message, finish_reason: "tool_calls" }] }),
      "keep-alives, CRLF and no last blank line": `: wait\r\n\r\ndata: ping\r\n\r\ndata:${JSON.stringify(chunk(message, "stop"))}`,
    },
    openai: {
      "arguments only in pieces": frames(
        event("output_item.added", { item }),
        event("function_call_arguments.delta", { item_id: "fc_1", delta: ARGUMENTS }),
        event("output_item.done", { item }),
        completed(),
      ),
      "arguments only in their last event": frames(
        event("output_item.added", { output_index: 0, item }),
        event("function_call_arguments.done", { output_index: 0, arguments: ARGUMENTS }),
        completed(),
      ),
      "a call only in the response": frames(completed(whole)),
      "a call everywhere": frames(
        event("output_item.added", { output_index: 1, item: whole }),
        event("output_item.done", { output_index: 1, item: whole }),
        completed(whole),
      ),
      "a whole response": JSON.stringify({ status: "completed", output: [whole] }),
    },
    anthropic: {
      "arguments in the block's start, and no event names": frames(
        { type: "content_block_start", index: 0, content_block: use },
        { type: "message_stop" },
      ),
      "no message_stop": frames(
        { type: "content_block_start", index: 0, content_block: use },
        { type: "message_delta", delta: { stop_reason: "tool_use" } },
      ),
      "a whole message": JSON.stringify({ type: "message", content: [use], stop_reason: "tool_use" }),
    },
  };
  for (const [api, bodies] of Object.entries(calls)) {
    for (const [name, body] of Object.entries(bodies))
      it(`gives one call over ${api}: ${name}`, async () => assert.deepEqual((await read(api, body)).parts, [READ]));
  }

  it("tells calls apart by their ids if they have no index", async () => {
    const both = (fields) => chunk({ tool_calls: ["a", "b"].map((id) => ({ id, function: fields })) });
    const { parts } = await read(
      "openai-chat",
      frames(both({ name: "Read" }), both({ arguments: ARGUMENTS }), "[DONE]"),
    );
    assert.deepEqual(parts, [READ, READ]);
  });

  it("leaves a call invalid if it is cut off before its first argument", async () => {
    const { parts } = await read(
      "openai-chat",
      frames(chunk({ tool_calls: [{ id: "a", function: { name: "Read" } }] }, "length")),
    );
    assert.throws(() => JSON.parse(parts[0][1]), SyntaxError);
  });

  it("keeps the count of input if the last event has zero for it", async () => {
    const body = frames(
      { type: "message_start", message: { usage: { input_tokens: 9000 } } },
      { type: "content_block_start", index: 0, content_block: use },
      { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { input_tokens: 0, output_tokens: 5 } },
    );
    const { inputTokens, outputTokens } = (await read("anthropic", body)).reply.tokens;
    assert.deepEqual([inputTokens, outputTokens], [9000, 5]);
  });

  it("fails if OpenRouter's upstream has failed", () => {
    const choice = {
      delta: { content: "I will look." },
      finish_reason: "stop",
      native_finish_reason: "MALFORMED_FUNCTION_CALL",
    };
    return assert.rejects(read("openai-chat", frames({ choices: [choice] })), /MALFORMED_FUNCTION_CALL/);
  });

  it("gives text that comes only whole", async () => {
    const said = { type: "message", content: [{ type: "output_text", text: "Yes." }] };
    const done = [
      event("output_text.done", { output_index: 0, text: "Yes." }),
      event("output_item.done", { output_index: 0, item: said }),
    ];
    for (const body of [frames(completed(said)), frames(...done, completed(said))])
      assert.deepEqual((await read("openai", body)).parts, [["text", "Yes."]]);
  });

  it("gives Mistral's thinking as reasoning", async () => {
    const content = [
      { type: "thinking", thinking: [{ type: "text", text: "Hm." }] },
      { type: "text", text: "Yes." },
    ];
    assert.deepEqual((await read("openai-chat", frames(chunk({ content }, "stop")))).parts, [
      ["reasoning", "Hm."],
      ["text", "Yes."],
    ]);
  });

  it("joins the pieces of OpenRouter's signed reasoning", async () => {
    const piece = (fields, index = 0) => chunk({ reasoning_details: [{ type: "reasoning.text", index, ...fields }] });
    const { reply } = await read(
      "openai-chat",
      frames(
        piece({ text: "A", signature: "" }),
        piece({ text: "B" }),
        piece({ signature: "S" }),
        piece({ text: "C" }, 1),
      ) + saying("Yes."),
    );
    assert.deepEqual(
      reply.parts[0].native.reasoning_details.map(({ text, signature }) => [text, signature]),
      [
        ["AB", "S"],
        ["C", undefined],
      ],
    );
  });

  const endings = [
    ["openai-chat", frames(chunk({ content: "Yes." }), "[DONE]"), "done"],
    ["openai-chat", frames(chunk({ content: "Ye" }, "MAX_TOKENS"), chunk({}, "stop")), "maxTokens"],
    ["openai-chat", frames(chunk({}, "content_filter: RECITATION")), "refusal"],
    ["openai-chat", frames(chunk({ refusal: "No." }, "stop")), "refusal"],
    ["openai", frames(event("refusal.delta", { output_index: 0, delta: "No." }), completed()), "refusal"],
    ["anthropic", frames({ type: "message_delta", delta: { stop_reason: "pause_turn" } }), "maxTokens"],
    ["openai", frames(event("incomplete", { response: {} })), "maxTokens"],
  ];
  for (const [index, [api, body, stopReason]] of endings.entries())
    it(`ends as ${stopReason} (${index})`, async () =>
      assert.equal((await read(api, body)).reply.stopReason, stopReason));

  it("fails with the reason of an error that comes with the status 200", async () => {
    for (const body of [
      '{"error":"The reason"}',
      '{"code":404,"msg":"The reason"}',
      'error: {"message":"The reason"}\n\n',
      "event: error\ndata: The reason\n\n",
      frames(chunk({ content: "Ye" }), { object: "error", message: "The reason" }, "[DONE]"),
      frames({ choices: [{ error: { message: "The reason" }, finish_reason: "error" }] }),
      frames({ base_resp: { status_code: 1008, status_msg: "The reason" } }, "[DONE]"),
    ])
      await assert.rejects(read("openai-chat", body), /The reason/);
  });
});
