// Design document 000, sections 5, 6 and 8.

import { createAgentSdk } from "tiller";

const sdk = await createAgentSdk();

await sdk.buddy.hatch({ name: "Luna", persona: "Calm and exact." });
console.log(await sdk.buddy.state());

const memory = sdk.memory;
console.log(await memory.findRelevantMemories("发布之前要注意什么？"));

const session = await sdk.createSession({ title: "Dream Demo" });
await session.send("We always pack first.");
const extraction = await session.extractMemory();
const state = await session.compactState({ includeSessionMemory: true, includeSummaryMessage: true });
console.log(
  extraction.extracted,
  state.sessionMemory?.notes,
  state.summaryMessage === (await memory.buildSessionMemorySummary(session.id)),
);

console.log(await sdk.dreamState());
const result = await session.dream({ extraContext: "Look at how we release." });
console.log(result.result?.text);
console.log(result.touchedFiles);

await sdk.memory.updateSettings({ autoDreamEnabled: true });
const autoResult = await sdk.maybeAutoDream({ currentSessionId: session.id, background: true });
console.log(autoResult.task?.id, autoResult.reason);
