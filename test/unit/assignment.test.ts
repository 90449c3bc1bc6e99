import assert from "node:assert/strict";
import { initialState, reduce } from "../../shared/state/session";

function speculationAfter(version: number, ...updates: object[]) {
  const created = {
    type: "session.created",
    seq: 1,
    version,
    kind: "speculation",
    metadata: { threadId: "task:test" },
  };
  const { assignment, speculation } = updates
    .map((metadata, index) => ({ type: "session.updated", seq: index + 2, version, changes: { metadata } }))
    .reduce(reduce, initialState("one", created));
  return [assignment?.threadId, speculation];
}

describe("a speculation's state", () => {
  it("is read from the metadata in logs of release 0.1.0, and outlasts a client's own metadata", () => {
    assert.deepEqual(speculationAfter(1, { isOffered: true }, { ticket: 1 }), ["task:test", "offered"]);
    assert.deepEqual(speculationAfter(1, { isOffered: true }, { isOffered: true, isDropped: true }), [
      "task:test",
      "dropped",
    ]);
  });

  it("is not set by metadata since then", () => {
    assert.deepEqual(speculationAfter(2, { isOffered: true }), [undefined, undefined]);
  });
});
