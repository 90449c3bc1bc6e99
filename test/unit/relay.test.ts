import assert from "node:assert/strict";
import { once } from "node:events";
import { mock } from "node:test";
import { Callee, type CallHandler } from "../../app-server/cluster/relay/callee";
import { Caller } from "../../app-server/cluster/relay/caller";
import { decode, encode, ToCallee, ToCaller } from "../../app-server/cluster/relay/messages";
import { TillerError } from "../../shared/protocol/errors";
import { seeded } from "../support/seeded";

const realImmediate = setImmediate;

/** Both ends, through the wire format. `delays` says when each copy of a message arrives. */
function linked(handle: CallHandler, delays: (message) => number[] = () => [1]) {
  const carry = (schema, hear) => (message) => {
    const frame = encode(message);
    for (const ms of delays(message)) setTimeout(() => hear(schema.parse(decode(frame))), ms);
  };
  const caller = new Caller(
    "worker",
    carry(ToCallee, (message) => callee.receive(message)),
  );
  const callee = new Callee(
    handle,
    carry(ToCaller, (message) => caller.receive(message)),
  );
  return caller;
}

async function pass(ms: number) {
  for (let gone = 0; gone < ms; gone += 100) {
    mock.timers.tick(100);
    await new Promise(realImmediate);
  }
}

describe("relayed calls", () => {
  beforeEach(() => mock.timers.enable({ apis: ["setTimeout", "setInterval"] }));
  afterEach(() => mock.timers.reset());

  for (const seed of [1, 2, 3, 4, 5]) {
    it(`are each made once over a link that loses, doubles and reorders (seed ${seed})`, async () => {
      const random = seeded(seed);
      const made = [];
      const caller = linked(
        async ({ args }) => {
          made.push(args);
          await new Promise((resolve) => setTimeout(resolve, random() * 5000));
          if (Number(args) % 7 === 0) throw new TillerError("conflict", `No ${args}.`);
          return Number(args) * 2;
        },
        () => [random() * 3000, random() * 3000].filter(() => random() < 0.35),
      );
      const numbers = Array.from({ length: 50 }, (_, index) => index);
      const answers = [];
      for (const args of numbers) {
        caller.call({ method: "double", args }).then(
          (value) => (answers[args] = value),
          (error) => (answers[args] = `${error.kind} ${error.message}`),
        );
      }
      await pass(120_000);
      assert.deepEqual(
        answers,
        numbers.map((n) => (n % 7 ? n * 2 : `conflict No ${n}.`)),
      );
      assert.deepEqual(
        made.toSorted((a, b) => a - b),
        numbers,
      );
    });
  }

  it("carry a call with no arguments and no result", async () => {
    const answer = linked(async () => undefined).call({ method: "describe", args: undefined });
    await pass(300);
    assert.equal(await answer, undefined);
  });

  it("pass on output, and an abort that comes while the link is down", async () => {
    let isDown = false;
    const caller = linked(
      async (_, { signal, onOutput }) => (onOutput("begun"), await once(signal, "abort"), "stopped"),
      () => (isDown ? [] : [1]),
    );
    const [abort, output] = [new AbortController(), []];
    const answer = caller.call({
      method: "run",
      args: {},
      signal: abort.signal,
      onOutput: (text) => output.push(text),
    });
    await pass(500);
    isDown = true;
    abort.abort();
    await pass(5000);
    isDown = false;
    await pass(2000);
    assert.deepEqual([await answer, output], ["stopped", ["begun"]]);
  });

  it("do not begin after the caller was told that they had not", async () => {
    let made = 0;
    const caller = linked(
      async () => made++,
      ({ type }) => [type === "call" ? 3000 : 1],
    );
    const refused = assert.rejects(caller.call({ method: "run", args: {}, signal: AbortSignal.abort() }), {
      message: "It was stopped before it began.",
    });
    await pass(5000);
    await refused;
    assert.equal(made, 0);
  });

  it("can be given up in a silence, and are stopped when the link is back", async () => {
    let [isDown, isStopped] = [false, false];
    const caller = linked(
      (_, { signal }) => once(signal, "abort").then(() => (isStopped = true)),
      () => (isDown ? [] : [1]),
    );
    const onSilence = (seconds) => assert.ok(seconds < 5, "Too long.");
    const refused = assert.rejects(caller.call({ method: "run", args: {}, onSilence }), /Too long/);
    await pass(10_000);
    isDown = true;
    await pass(10_000);
    await refused;
    assert.equal(isStopped, false);
    isDown = false;
    await pass(2000);
    assert.equal(isStopped, true);
  });
});

describe("the relay's wire format", () => {
  it("carries bytes as base64, without listing them first", () => {
    const bytes = Object.assign(Buffer.from([9, 0, 255, 9]).subarray(1, 3), { toJSON: () => assert.fail("listed") });
    assert.equal(encode({ all: [bytes, null], none: undefined }), '{"all":[{"$bytes":"AP8="},null]}');
    assert.deepEqual(decode(encode([new Uint8Array([1]), new Uint8Array()])), [Buffer.from([1]), Buffer.alloc(0)]);
  });

  it("does not take a file called $bytes for bytes", () => {
    for (const files of [{ $bytes: "12 3 4.5" }, { $bytes: "AP8=", other: "x" }])
      assert.deepEqual(decode(encode({ files })), { files });
  });
});
