import assert from "node:assert/strict";
import { OutputBuffer } from "../../app-server/platform/environment/output-buffer";
import { backoffDelay } from "../../shared/util/backoff";
import { KeyedMutex } from "../../shared/util/keyed-mutex";
import { cutIndex, oneLine, textHead, textTail, truncate, truncateMiddle } from "../../shared/util/truncate";
import { seeded } from "../support/seeded";

/** Each is one character, whichever of the others stand around it. */
const CHARACTERS = [
  "a",
  " ",
  "\n",
  "é",
  "e\u0301\u0323",
  "麻",
  "𠮷",
  "😀",
  "👍🏽",
  "👨‍👩‍👧‍👦",
  "🇯🇵",
  "🇫🇷",
  "1️⃣",
  "\u1112\u1161\u11AB",
];

describe("shortening a text", () => {
  for (const seed of [1, 2, 3]) {
    it(`keeps as many whole characters as fit (seed ${seed})`, () => {
      const random = seeded(seed);
      const below = (limit: number) => Math.floor(random() * limit);
      for (let round = 0; round < 300; round++) {
        const characters = Array.from({ length: below(60) }, () => CHARACTERS[below(CHARACTERS.length)]);
        const text = characters.join("");
        const heads = ["", ...characters.map((_, index) => characters.slice(0, index + 1).join(""))];
        const tails = heads.map((head) => text.slice(head.length));
        const headWithin = (limit: number) => heads.findLast((head) => head.length <= limit);
        const tailWithin = (limit: number) => tails.find((tail) => tail.length <= limit);
        const length = 2 + below(text.length + 3);
        const fits = text.length <= length;

        assert.equal(textHead(text, length), headWithin(length));
        assert.equal(textTail(text, length), tailWithin(length));
        assert.equal(cutIndex(text, length), headWithin(length).length);
        assert.equal(truncate(text, length), fits ? text : `${headWithin(length)}…`);
        assert.equal(
          truncateMiddle(text, length),
          fits ? text : `${headWithin(length / 2)}\n[…]\n${tailWithin(length / 2)}`,
        );

        const buffer = new OutputBuffer(length);
        for (const character of characters) buffer.add(character);
        const head = headWithin(length / 3);
        const tail = tailWithin(length - head.length);
        const note = `[… ${text.length - head.length - tail.length} characters left out …]`;
        assert.equal(buffer.take(), fits ? text : `${head}\n${note}\n${tail}`);
      }
    });
  }

  it("leaves nothing at a length of 0", () => {
    assert.deepEqual([textHead("abc", 0), textTail("abc", 0)], ["", ""]);
  });

  it("cuts an endless character between its code points", () => {
    const mark = "\u{1D167}";
    assert.equal(textHead(`a${mark.repeat(500)}`, 10), `a${mark.repeat(4)}`);
    assert.equal(textTail(`a${mark.repeat(500)}`, 9), mark.repeat(4));
  });

  it("puts a text on one line", () => {
    assert.equal(oneLine(" one\n\ttwo 😀 three", 9), "one two …");
  });
});

describe("the delay before a retry", () => {
  it("doubles up to its cap", () => {
    const delays = [0, 1, 2, 3, 5000].map((retry) => backoffDelay(retry, { baseMs: 250, capMs: 1500 }));
    assert.deepEqual(delays, [250, 500, 1000, 1500, 1500]);
    assert.equal(backoffDelay(5000, { baseMs: 0, capMs: 0 }), 0);
  });

  it("is shortened at random by no more than its jitter", () => {
    const delays = Array.from({ length: 200 }, () => backoffDelay(9, { baseMs: 250, capMs: 2000, jitter: 0.5 }));
    assert.ok(delays.every((delay) => delay >= 1000 && delay <= 2000));
    assert.ok(new Set(delays).size > 1);
  });
});

describe("a keyed mutex", () => {
  it("runs one key's work in order, past a failure and a caller that gives up, while other keys go on", async () => {
    const mutex = new KeyedMutex();
    const ran: string[] = [];
    const note = (name: string) => async () => void ran.push(name);
    const stop = new AbortController();
    let fail: (error: Error) => void;
    const first = mutex.run("a", () => new Promise((_, reject) => (fail = reject)));
    const second = mutex.run("a", note("second"), stop.signal);
    const third = mutex.run("a", note("third"));

    stop.abort(new Error("gave up"));
    await assert.rejects(second, /gave up/);
    await mutex.run("b", note("other key"));
    await new Promise(setImmediate);
    assert.deepEqual(ran, ["other key"]);

    fail(new Error("failed"));
    await assert.rejects(first, /failed/);
    await third;
    assert.deepEqual(ran, ["other key", "third"]);
  });
});
