import assert from "node:assert/strict";
import { test } from "node:test";
import { importContacts } from "../src/contacts.mjs";
import { parseCsv } from "../src/csv.mjs";

test("plain fields", () => {
  assert.deepEqual(parseCsv("a, b\r\n,c,\n"), [
    ["a", " b"],
    ["", "c", ""],
  ]);
  assert.deepEqual(parseCsv("a,"), [["a", ""]]);
  assert.deepEqual(parseCsv(""), []);
});

test("quoted fields", () => {
  assert.deepEqual(parseCsv('"a,b","say ""hi""",""\r\n"x\n\ny",z'), [
    ["a,b", 'say "hi"', ""],
    ["x\n\ny", "z"],
  ]);
  assert.deepEqual(importContacts('name,city\r\n"Acme, Inc.",Oslo\r\n'), [{ name: "Acme, Inc.", city: "Oslo" }]);
});

test("a quote that is never closed", () => {
  assert.throws(() => parseCsv('a,"b\nc,d\n'));
});
