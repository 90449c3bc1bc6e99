import assert from "node:assert/strict";
import { readAddress } from "../../app-server/platform/models/address";
import { doubtAbout, readKey } from "../../app-server/platform/models/key-text";
import { providersOf } from "../../app-server/platform/models/providers";

const AZURE = "https://shop.openai.azure.com";

describe("a pasted address", () => {
  it("is read in each form that people paste, and reads the same a second time", () => {
    const cases = [
      ["localhost:8000/v1", "http://localhost:8000/v1"],
      ["192.168.1.20:8000", "http://192.168.1.20:8000"],
      ["gpu-box:8000/v1/", "http://gpu-box:8000/v1"],
      ["host.docker.internal:11434", "http://host.docker.internal:11434/v1"],
      ["[::1]:8000", "http://[::1]:8000"],
      ["0.0.0.0:8080", "http://127.0.0.1:8080"],
      ["llm.lan:443", "https://llm.lan"],
      ["llm.example.com:80/v1", "https://llm.example.com:80/v1"],
      ["172.32.0.1:8000", "https://172.32.0.1:8000"],
      ["10.0.0.1.example.com", "https://10.0.0.1.example.com"],
      ["localhost:1@example.com", "https://localhost:1@example.com"],
      [' "HTTPS://LLM.example.com/v1/v1",\n', "https://llm.example.com/v1"],
      ["“https:/llm.example.com/v1/models”\u200b", "https://llm.example.com/v1"],
      ["export OPENAI_BASE_URL='https://llm.example.com/v1'", "https://llm.example.com/v1"],
      ["api.openai.com", "https://api.openai.com/v1"],
      ["openrouter.ai/v1", "https://openrouter.ai/api/v1"],
      ["https://api.groq.com/openai", "https://api.groq.com/openai/v1"],
      ["https://llm.example.com/v1/chat/completions", "https://llm.example.com/v1", "openai-chat"],
      ["https://llm.example.com/v1/responses", "https://llm.example.com/v1", "openai"],
      ["https://llm.example.com/responses", "https://llm.example.com", "openai"],
      ["https://llm.example.com/claude/v1/messages", "https://llm.example.com/claude", "anthropic"],
      ["http://localhost:11434/api/chat", "http://localhost:11434/v1", "openai-chat"],
      ["http://localhost:11434/v1/api/chat", "http://localhost:11434/v1", "openai-chat"],
      ["https://example.com/ollama/api/chat", "https://example.com/ollama/v1", "openai-chat"],
      ["http://203.0.113.5:11434", "http://203.0.113.5:11434/v1"],
      [`${AZURE}/`, `${AZURE}/openai/v1`],
      ["https://shop.services.ai.azure.com/api/projects/cart", "https://shop.services.ai.azure.com/openai/v1"],
    ];
    for (const [pasted, baseUrl, api] of cases) {
      assert.deepEqual(readAddress(pasted), { baseUrl, ...(api && { api }) }, pasted);
      assert.equal(readAddress(baseUrl, api).baseUrl, baseUrl);
    }
    assert.equal(readAddress("https://api.anthropic.com/v1/", "anthropic").baseUrl, "https://api.anthropic.com");
  });

  it("stays as it is if it may work as it is", () => {
    const working = [
      "http://llm.example.com",
      "http://localhost:1234",
      "https://user:p%40ss@llm.example.com/api",
      "https://gateway.example.com/v1/account/openai",
      "https://gateway.example.com/team/responses",
      "https://gateway.example.com/own/path#",
      "https://api.deepseek.com/beta",
      "https://shop.services.ai.azure.com/models",
      `${AZURE}/openai`,
    ];
    for (const baseUrl of working) assert.deepEqual(readAddress(baseUrl), { baseUrl });
    assert.equal(readAddress("https://openrouter.ai/api", "anthropic").baseUrl, "https://openrouter.ai/api");
  });

  it("is refused if it is none", () => {
    for (const text of ["", "sk-ant-api03-abc", "ftp://example.com", "my server", "/v1", "http://", "a.".repeat(5000)])
      assert.equal(readAddress(text), undefined, text);
  });

  it("is read from settings and variables too", () => {
    const deployment = `${AZURE}/openai/deployments/big`;
    const cases = [
      ["ollama", { OLLAMA_HOST: "0.0.0.0" }, undefined, "http://127.0.0.1:11434/v1"],
      ["ollama", { OLLAMA_HOST: "gpu-box" }, undefined, "http://gpu-box:11434/v1"],
      ["ollama", { OLLAMA_HOST: ":9000" }, undefined, "http://localhost:9000/v1"],
      ["ollama", { OLLAMA_HOST: "https://example.com/ollama" }, undefined, "https://example.com/ollama/v1"],
      ["ollama", { OLLAMA_HOST: "gpu-box" }, "desk.local:11434", "http://desk.local:11434/v1"],
      ["azure", { AZURE_OPENAI_ENDPOINT: `${AZURE}/` }, undefined, `${AZURE}/openai/v1`],
      ["azure", { AZURE_OPENAI_ENDPOINT: "https://other.openai.azure.com" }, AZURE, `${AZURE}/openai/v1`],
      ["anthropic", { ANTHROPIC_BASE_URL: '"llm.example.com/v1"' }, "a.example.com", "https://llm.example.com"],
    ];
    const read = (name, variables, baseUrl) =>
      providersOf({ providers: { [name]: { baseUrl } } }, variables).find((provider) => provider.name === name);
    for (const [name, variables, setting, expected] of cases)
      assert.equal(read(name, variables, setting).baseUrl, expected);
    const { baseUrl, api, query } = read("azure", {}, `${deployment}/chat/completions?api-version=2025-01-01`);
    assert.deepEqual([baseUrl, api, query], [deployment, "openai-chat", { "api-version": "2025-01-01" }]);
  });
});

describe("a pasted key", () => {
  it("loses what was copied along with it", () => {
    const pasted = [
      "\ufeff sk-abc\r\n",
      "sk-\u200babc\u00a0",
      "“sk-abc”",
      "Bearer sk-abc",
      '"Authorization: Bearer sk-abc"',
      "x-api-key: sk-abc",
      'export OPENAI_API_KEY="sk-abc"',
    ];
    for (const text of pasted) assert.equal(readKey(text, "It"), "sk-abc", text);
    for (const text of ["QUJD_KEY==", "not needed", "a=b"]) assert.equal(readKey(text, "It"), text);
    assert.equal(readKey("Bearer sk-abc", "It", "Authorization"), "Bearer sk-abc");
  });

  it("has its stray character named, and is not shown", () => {
    const cases = [
      ["\n", /line break at position 4\./],
      ["\u00a0", /no-break space/],
      ["’", /curly quote/],
      ["…", /ellipsis/],
      ["–", /dash/],
      ["∑", /U\+2211/],
      ["给", /U\+7ED9/],
    ];
    for (const [stray, name] of cases) {
      const isNamed = ({ message }) => name.test(message) && !message.includes("abc");
      assert.throws(() => readKey(`sk-${stray}abc`, "It"), isNamed);
    }
    assert.match(doubtAbout("sk-...abc"), /shortened/);
    assert.equal(doubtAbout("sk-abc"), undefined);
  });
});
