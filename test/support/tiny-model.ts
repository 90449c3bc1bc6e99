// A model in llama.cpp's GGUF format that is small enough to build in a test. It answers "ok" to everything.

const WIDTH = 32;
const ALIGNMENT = 32;
const TYPES = { uint32: 4, int32: 5, float32: 6, string: 8, array: 9 };
const TOKEN_TYPES = { normal: 1, unknown: 2, control: 3, byte: 6 };

const SPECIAL = ["<unk>", "<s>", "</s>"];
const BYTES = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`);
const LETTERS = [..."▁abcdefghijklmnopqrstuvwxyz"];
/** With tokens for pairs of letters, a request has half as many tokens, and the server reads it in a quarter of the time. */
const PAIRS = LETTERS.flatMap((first) => LETTERS.map((second) => first + second));
const TOKENS = [...SPECIAL, ...BYTES, ...PAIRS];

const OK = TOKENS.indexOf("ok");
const END = TOKENS.indexOf("</s>");

/** A template with tools in it makes the server build a grammar from their schemas. */
const CHAT_TEMPLATE = `
{%- if tools %}<|im_start|>system
{% for tool in tools %}{{ tool | tojson }}
{% endfor %}To use one, write <tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call><|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or '' }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}`;

const uint32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value: number) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const float32 = (value: number) => Buffer.from(Float32Array.of(value).buffer);
const string = (value: string) => Buffer.concat([uint64(Buffer.byteLength(value)), Buffer.from(value)]);
const ENCODERS = { uint32, int32: uint32, float32, string };

function field(name: string, type: keyof typeof ENCODERS, value) {
  const encode: (item) => Buffer = ENCODERS[type];
  const body = Array.isArray(value)
    ? [uint32(TYPES.array), uint32(TYPES[type]), uint64(value.length), ...value.map(encode)]
    : [uint32(TYPES[type]), encode(value)];
  return Buffer.concat([string(name), ...body]);
}

function tensor(name: string, columns: number, rows: number, weightAt = (_row: number, _column: number) => 0) {
  const weights = Float32Array.from({ length: columns * rows }, (_, index) =>
    weightAt(Math.floor(index / columns), index % columns),
  );
  return { name, shape: rows > 1 ? [columns, rows] : [columns], data: aligned(Buffer.from(weights.buffer)) };
}

function aligned(bytes: Buffer) {
  return Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);
}

export function tinyModel(trainedWindow: number) {
  const tokenTypes = [
    TOKEN_TYPES.unknown,
    TOKEN_TYPES.control,
    TOKEN_TYPES.control,
    ...BYTES.map(() => TOKEN_TYPES.byte),
    ...PAIRS.map(() => TOKEN_TYPES.normal),
  ];
  const fields = [
    field("general.architecture", "string", "llama"),
    field("llama.context_length", "uint32", trainedWindow),
    field("llama.embedding_length", "uint32", WIDTH),
    field("llama.feed_forward_length", "uint32", WIDTH),
    field("llama.block_count", "uint32", 1),
    field("llama.attention.head_count", "uint32", 1),
    field("llama.attention.layer_norm_rms_epsilon", "float32", 1e-5),
    field("tokenizer.ggml.model", "string", "llama"),
    field("tokenizer.ggml.tokens", "string", TOKENS),
    field("tokenizer.ggml.scores", "float32", Array(TOKENS.length).fill(0)),
    field("tokenizer.ggml.token_type", "int32", tokenTypes),
    field("tokenizer.chat_template", "string", CHAT_TEMPLATE),
  ];
  // The one layer is all zeros, so each token alone decides the next: "ok" leads to the end, and any other to "ok".
  const tensors = [
    tensor("token_embd", WIDTH, TOKENS.length, (token, column) => Number(column === Number(token === OK))),
    tensor("output", WIDTH, TOKENS.length, (token, column) => (token === [OK, END][column] ? 10 : 0)),
    ...["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"].map((name) => tensor(name, WIDTH, 1, () => 1)),
    ...["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"].map((name) =>
      tensor(`blk.0.${name}`, WIDTH, WIDTH),
    ),
  ];
  let offset = 0;
  const index = tensors.flatMap(({ name, shape, data }) => {
    const entry = [string(`${name}.weight`), uint32(shape.length), ...shape.map(uint64), uint32(0), uint64(offset)];
    offset += data.length;
    return entry;
  });
  const header = [Buffer.from("GGUF"), uint32(3), uint64(tensors.length), uint64(fields.length), ...fields, ...index];
  return Buffer.concat([aligned(Buffer.concat(header)), ...tensors.map(({ data }) => data)]);
}
