// A stream of triggers, and the Router's request as its workers grow. docs/performance.md has the method.

import { startRouter } from "../support/router";
import { callTool, say } from "../support/tiller";

const [TRIGGERS, IN_FLIGHT, THREADS, WORKERS] = [10_000, 32, 10, 100];

{
  const settings = { triggers: { sources: { ci: { ignore: [{ type: "heartbeat" }] } } } };
  await using app = await startRouter({ "*": say("Seen.") }, { door: "daemon", settings });
  const threads = [];
  for (let index = 0; index < THREADS; index++) threads.push((await app.startWorker(`Job ${index}`)).threadId);
  await app.idle();
  const before = app.model.requests.length;

  /** Of twenty, one is news, nine repeat it, and ten are noise. */
  function triggerAt(index) {
    const [group, place] = [Math.floor(index / 20), index % 20];
    const fields = {
      cwd: app.project,
      source: "ci",
      threadId: threads[group % THREADS],
      text: `Run ${index}. ${"log ".repeat(50)}`,
    };
    return place < 10 ? { ...fields, id: `news-${group}` } : { ...fields, id: `noise-${index}`, type: "heartbeat" };
  }
  async function perSecond(send) {
    let next = 0;
    const start = performance.now();
    await Promise.all(
      Array.from({ length: IN_FLIGHT }, async () => {
        while (next < TRIGGERS) await send(next++);
      }),
    );
    return (1000 * TRIGGERS) / (performance.now() - start);
  }
  const bare = await perSecond(() => app.client.request("initialize", {}));
  const rate = await perSecond((index) => app.client.request("trigger/ingest", triggerAt(index)));
  await app.idle();

  const woken = app.model.requests.slice(before);
  const { items } = await app.request("trigger/list", { fates: ["delivered"], limit: 1000 });
  const routed = ["router", "dispatch", "judge"].flatMap(app.requestsOf).length;
  const noisy = woken.filter(({ messages }) => messages.some(({ text }) => text.includes("heartbeat"))).length;
  console.log(
    `\n${TRIGGERS} triggers: ${rate.toFixed(0)} a second, and ${bare.toFixed(0)} requests that do nothing (${(rate / bare).toFixed(2)})`,
  );
  console.log(
    `${items.length} delivered in ${woken.length} requests of workers; ${routed} of the Router or a filter; ${noisy} with noise`,
  );
}

{
  let number = 0;
  const router = ({ messages }) =>
    messages.findLastIndex(({ role }) => role === "tool") >
    messages.findLastIndex(({ text }) => text.startsWith("Please"))
      ? say("A worker is on it.")
      : callTool("StartWorker", {
          title: `Fix bug ${number}`,
          task: `Fix bug ${number}. ${"It shows on the cart page. ".repeat(8)}`,
        });
  await using app = await startRouter({ router, "*": say("The bug is fixed, and a test covers it. ".repeat(30)) });
  const largest = [0];
  for (number = 1; number <= WORKERS; number++) {
    await app.ask(`Please fix bug ${number}, which shows on the cart page.`);
    await app.idle();
    largest[number] = Math.max(...app.requestsOf("router").map(({ body }) => JSON.stringify(body).length));
  }
  const [few, many] = [largest[10], largest[WORKERS]];
  console.log(
    `The Router's largest request: ${many} bytes up to ${WORKERS} workers, and ${few} up to 10 (${(many / few).toFixed(2)})`,
  );
}
