// Design document 000, sections 1 and 4.

import { createAgentSdk, createTempWorkspace } from "tiller";

const workspace = await createTempWorkspace({ prefix: "tiller-demo-", copyFrom: "./examples" });
const sdk = await createAgentSdk({
  workDir: workspace.path,
  agents: [{ name: "reviewer", description: "Reports bugs first.", systemPrompt: "You review with care." }],
});

const result = await sdk.runWithAgent("reviewer", "Review @note.txt before the release.");
console.log(result.text);
await workspace.dispose();
