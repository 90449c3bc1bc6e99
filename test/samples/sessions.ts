// Design document 001, sections 4 to 10, 13 and 14, and 000, section 9.

import { createAgentSdk } from "tiller";

const sdk = await createAgentSdk({
  sessionDirectory: "my-session-store",
  sessionManager: { idleTimeoutMs: 30 * 60_000, maxSessions: 100 },
});

const session = await sdk.createSession({
  id: "release-planning-2026",
  title: "Release Planning",
  tags: ["release", "ci"],
  metadata: { owner: "team-a" },
});
await session.send("The code name is Sparrow.");
await session.saveCheckpoint();
console.log("current id:", session.id);
console.log("stored:", (await sdk.sessions.list()).map(({ id, tags }) => `${id} ${tags.join()}`).join());

const restored = await sdk.resumeSession(session.id);
console.log((await restored.send("Which code name?")).text);

const latest = await sdk.sessions.continueMostRecent();
const fork = await sdk.sessions.resume(latest.id, { fork: true, model: "max", permissionMode: "default" });
console.log("forked:", fork.id !== latest.id);

const result = await session.compact({ force: true, summaryInstructions: "Keep the failing tests." });
if (!result.compacted) console.log("not compacted:", result.reason, result.error, result.consecutiveFailures);

console.log("stats:", JSON.stringify(await sdk.sessions.stats()));
console.log("pruned:", JSON.stringify(await sdk.sessions.prune({ status: "idle", olderThan: "1h" })));
