import assert from "node:assert/strict";
import { explainFailure } from "../../app-server/platform/models/failures";

const endpoint = { provider: "p", model: "m", baseUrl: "http://127.0.0.1/v1" };

describe("a provider's 400", () => {
  // Modelled on providers' wordings; none was captured from a live one.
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
    ],
    providerRefused: [
      "max_tokens is too large: 32000",
      "Invalid schema for function 'read_image'",
      "image exceeds 5 MB maximum",
    ],
    unknownModel: ["The model `m` does not exist", "Invalid model name"],
  };
  for (const [kind, messages] of Object.entries(cases)) {
    for (const message of messages) {
      it(`is ${kind}: ${message}`, () =>
        assert.equal(explainFailure({ status: 400, error: { message } }, endpoint).kind, kind));
    }
  }
});
