// Design document 001, section 16, and 000, section 10.

import type { AgentSpec } from "tiller/core";
import { SqliteRuntimeSessionAdapter, SqliteStorageV2 } from "tiller/node";
import { buildProfile, inspectProfile, runProfile } from "tiller/profiles";
import { ModelRegistry, OpenAIResponsesProvider } from "tiller/providers";
import { AgentRuntime, RuntimeServices } from "tiller/runtime";

const storage = await SqliteStorageV2.open({ filename: "./data/agent.sqlite" });
const runtime = new AgentRuntime({
  models: new ModelRegistry([new OpenAIResponsesProvider({ apiKey: process.env.OPENAI_API_KEY })]),
  defaultModel: { provider: "openai-responses", model: "gpt-4.1-mini" },
  services: new RuntimeServices({
    sessions: { factory: () => new SqliteRuntimeSessionAdapter({ store: storage.sessions }) },
  }),
});
const agent: AgentSpec = { id: "chat", name: "Chat", instructions: "Answer briefly." };

try {
  await runtime.run(agent, "The code name is Sparrow.", { tenantId: "local-user", sessionId: "release-chat" });
  const result = await runtime.run(agent, "Which code name?", { tenantId: "local-user", sessionId: "release-chat" });
  console.log(result.output);

  const profile = buildProfile("chat", { model: { provider: "openai-responses", model: "gpt-4.1-mini" } });
  console.log(inspectProfile(profile));
  console.log((await runProfile(runtime, profile, "Sum it up.")).output);
} finally {
  await runtime.close();
  await storage.close();
}
