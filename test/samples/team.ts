// Design document 000, section 3.

import { createAgentSdk } from "tiller";

const sdk = await createAgentSdk();

const team = sdk.swarm.createTeam({ name: "release-team", leader: "lead", continuous: true });
team.setRuntimeContext({
  permissions: [{ toolName: "write_note", behavior: "ask" }],
  approver: ({ publicName }) =>
    publicName === "write_note"
      ? { behavior: "allow", reason: "Notes are fine." }
      : { behavior: "deny", reason: "Not expected." },
});
console.log((await team.spawn({ name: "writer", prompt: "Draft the notes." })).text);
await team.waitForIdle();
