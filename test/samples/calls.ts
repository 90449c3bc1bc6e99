// Design document 001, sections 1 to 4 and 12.

import { createAgentSdk } from "tiller";

const sdk = await createAgentSdk();

const result = await sdk.run("What does this do?");
console.log(result.text);
console.log(result.toolCalls);

const stream = sdk.stream("What is a session?");
for await (const event of stream) {
  if (event.type === "response.text.delta") process.stdout.write(event.delta);
}
console.log("\nfinal:", (await stream.result).text);

const results = await sdk.parallel([() => sdk.run("Sum it up."), () => sdk.run("List what is left.")], {
  maxConcurrency: 2,
});
console.log(results.map(({ text }) => text).join(" | "));

const fastest = await sdk.race([
  () => sdk.run("Be quick.", { model: "min" }),
  () => sdk.run("Be slow.", { model: "medium" }),
]);
console.log("fastest:", fastest.text);
