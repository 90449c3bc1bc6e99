// A chat of 100,000 messages beside one of 100, and a review of 500 files beside one of 50, in the real editor.
// `--apart` gives the chat a process of its own, as desktop editors do. In code-server it shares the window's.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { reduce } from "../../shared/state/session";
import { framesOf } from "../support/editor/agents-page";
import { openEditor } from "../support/editor/editor";
import { partsOf } from "../support/editor/parts";
import { execute } from "../support/store";
import { callTool, connect, say } from "../support/tiller";

const MESSAGES = [100, 100_000];
const MESSAGES_PER_COMPACTION = 1000;
const FILES = [50, 500];
const ROUNDS = Number(process.env.ROUNDS ?? 5);
const IS_APART = process.argv.includes("--apart");
const WORDS = 200;
const TYPED = "The quick brown fox jumps over the lazy dog, and then it does so again. ".repeat(2);

const ANSWER = "A short answer, with **bold** words and a list:\n\n- one\n- two\n\n```js\nconst n = 1;\n```";

function model({ messages, tools }) {
  const { role, text } = messages.at(-1);
  if (!tools.length) return say("A summary.");
  if (role === "tool") return say("Changed.");
  const [, verb, number] = /(Stream|Change|End) (\d+)\.$/.exec(text) ?? [];
  if (verb === "Stream") return say(`${"word ".repeat(WORDS)}streamed-${number}`, { pace: () => sleep(20) });
  if (verb === "End") return say(`ended-${number}.`);
  if (verb !== "Change") return say(ANSWER);
  const command = `for f in of-${number}/*.js; do echo "// changed-${number}." >> $f; done`;
  return callTool("Bash", { command });
}

const files = Object.fromEntries(
  FILES.flatMap((size) =>
    Array.from({ length: size }, (_, index) => [`of-${size}/${index}.js`, `export const n = ${index};\n`]),
  ),
);
await using editor = await openEditor({ files, git: true, model });
const { page } = editor;
const { chat } = framesOf(editor);
const { history } = partsOf(editor);
const composer = chat.getByRole("textbox", { name: "Message Tiller" });

/** One real turn and one real compaction, copied many times in the store, as running them all would take hours. */
async function writeHistory(title: string, messages: number) {
  const app = await connect(editor);
  const { sessionId, run, state: stateNow } = await app.openSession({ title });
  async function eventsOf(text: string) {
    const before = app.events.length;
    await run(text);
    return app.events.slice(before);
  }
  await run("A question.");
  const [turn, compaction] = [await eventsOf("A question."), await eventsOf("/compact")];
  assert.ok(compaction.some(({ type }) => type === "context.compacted"));
  let state = await stateNow();
  await app.kill();

  const quoted = (value: object) => `'${JSON.stringify(value).replaceAll("'", "''")}'`;
  const rows = [];
  function copy(events) {
    const shift = state.seq + 1 - events[0].seq;
    for (const original of events) {
      const json = JSON.stringify({ ...original, sessionId: undefined });
      const event = JSON.parse(json.replace(/(?<="(?:turn|message|attempt)Id":")/g, `${shift}-`));
      Object.assign(event, { seq: event.seq + shift, id: crypto.randomUUID(), parentId: state.lastEventId });
      if (event.keptFromSeq) event.keptFromSeq += shift;
      state = reduce(state, event);
      rows.push(`('local', '${sessionId}', ${event.seq}, ${quoted(event)})`);
    }
  }
  for (let written = 4; written < messages; written += 2) {
    copy(turn);
    if (written % MESSAGES_PER_COMPACTION === 0) copy(compaction);
  }
  while (rows.length)
    await execute(editor, `insert into events (tenant, session_id, seq, body) values ${rows.splice(0, 10_000).join()}`);
  await execute(editor, `update sessions set state = ${quoted(state)} where id = '${sessionId}'`);
  return sessionId;
}

/** Other servers write them, so that the editor's own meets them cold. */
async function writeSessions() {
  const ids = [];
  for (const size of MESSAGES) ids.push(await writeHistory(`chat-${size}-`, size - 2));
  const app = await connect(editor);
  for (const [side, sessionId] of ids.entries()) {
    await app.request("session/subscribe", { sessionId });
    const { turnId } = await app.request("turn/start", { sessionId, text: `End ${MESSAGES[side]}.` });
    await app.nextEvent("turn.ended", (event) => event.turnId === turnId);
  }
  for (const size of FILES) {
    const options = { title: `review-${size}-`, autoWorktree: true, permissionMode: "bypassPermissions" } as const;
    await (await app.openSession(options)).run(`Change ${size}.`);
  }
  await app.kill();
}

const figures = new Map<string, [number[], number[]]>();
function record(name: string, side: number, value: number) {
  if (!figures.has(name)) figures.set(name, [[], []]);
  figures.get(name)[side].push(value);
}

function at(share: number, samples: number[]) {
  return samples.toSorted((a, b) => a - b)[Math.floor(share * samples.length)];
}

function report(heading: string, [few, many]: number[]) {
  console.log(`\n| ${heading} | ${few} | ${many} | Ratio |\n| --- | --- | --- | --- |`);
  for (const [name, sides] of figures) {
    const [small, large] = sides.map((samples) => at(0.5, samples));
    console.log(`| ${name} | ${small.toFixed(1)} | ${large.toFixed(1)} | ${(large / small).toFixed(2)} |`);
  }
  figures.clear();
}

/** From a click until the text is drawn. It looks at each frame, as Playwright's own waiting is too coarse. */
async function timeUntil(clicked, root, selector: string, text: string) {
  await clicked.waitFor();
  const start = performance.now();
  await clicked.dispatchEvent("click"); // A row can move from under the mouse.
  await root.evaluate(
    async (root, [selector, text]) => {
      const deadline = Date.now() + 120_000;
      while (![...root.querySelectorAll(selector)].some(({ textContent }) => textContent.includes(text))) {
        if (Date.now() > deadline) throw new Error(`${text} did not appear.`);
        await new Promise(requestAnimationFrame);
      }
      await new Promise(requestAnimationFrame);
    },
    [selector, text],
  );
  return performance.now() - start;
}

async function openProfiler() {
  const frame = await (await composer.elementHandle()).ownerFrame();
  // Only a frame in a process of its own has a session of its own.
  const session = await page.context().newCDPSession(IS_APART ? frame.parentFrame() : page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const metric = async (wanted: string) =>
    (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === wanted).value;
  return {
    /** The CPU time of the page's thread: scripts, layout and paint. */
    async cpuMsOf(work: () => Promise<unknown>) {
      const before = await metric("TaskDuration");
      await work();
      return 1000 * ((await metric("TaskDuration")) - before);
    },
    async heapMiB() {
      await session.send("HeapProfiler.collectGarbage");
      return (await metric("JSHeapUsedSize")) / 2 ** 20;
    },
  };
}

async function typeInto(field) {
  await field.click();
  await field.evaluate(() => {
    window.keyTimes = [];
    // A task that is posted from a frame's callback runs once that frame has been painted.
    window.onkeydown = ({ timeStamp }) =>
      requestAnimationFrame(() =>
        scheduler.postTask(() => window.keyTimes.push(performance.now() - timeStamp), { priority: "user-blocking" }),
      );
  });
  const cpuMs = await profiler.cpuMsOf(() => page.keyboard.type(TYPED, { delay: 20 }));
  const times = await field.evaluate("keyTimes");
  await field.fill("");
  return {
    "the thread's CPU ms": cpuMs / TYPED.length,
    "until painted, median ms": at(0.5, times),
    "until painted, 95th percentile ms": at(0.95, times),
  };
}

/** A bare field in the same page shows what a key costs with none of Tiller's code. */
async function type(side: number) {
  await chat.locator("body").evaluate((body) => {
    body.insertAdjacentHTML("beforeend", '<textarea id="bare"></textarea>');
    Object.assign(body.lastElementChild.style, { position: "fixed", top: 0, width: "100%", height: "8em" });
  });
  const bare = await typeInto(chat.locator("#bare"));
  await chat.locator("#bare").evaluate((field) => field.remove());
  for (const [name, value] of Object.entries(await typeInto(composer))) {
    record(`A key, ${name}`, side, value);
    record(`In a bare field, ${name}`, side, bare[name]);
  }
}

async function stream(side: number, round: number) {
  await composer.fill(`Stream ${round}.`);
  const [start, asked] = [performance.now(), editor.model.requests.length];
  await composer.press("Enter");
  await editor.model.requested(asked + 1);
  record(round ? "Enter to request, ms" : "First Enter to request, ms", side, performance.now() - start);
  await composer.evaluate(() => {
    window.updates = 0;
    window.onmessage = ({ data }) => void (data.type === "session" && window.updates++);
  });
  const cpuMs = await profiler.cpuMsOf(() => chat.locator(".reply", { hasText: `streamed-${round}` }).waitFor());
  record("A streamed event, CPU ms", side, cpuMs / (await composer.evaluate("updates")));
}

async function sessionRow(title: string) {
  await history.open();
  return history.row(title).locator(".list-main");
}

async function chats() {
  const { pid } = JSON.parse((await editor.cli("daemon", "start")).stdout);
  for (let round = 0; round < ROUNDS; round++)
    for (const [side, size] of MESSAGES.entries()) {
      const ms = await timeUntil(await sessionRow(`chat-${size}-`), chat.locator("main"), ".reply", `ended-${size}.`);
      record(round ? "Opening, ms" : "First opening, ms", side, ms);
      record("Elements in the page", side, await chat.locator("*").count());
      record("The window's heap, MiB", side, await profiler.heapMiB());
      if (!round) record("The server's memory, MiB", side, Number(execFileSync("ps", ["-o", "rss=", `${pid}`])) / 1024);
      await type(side);
      await stream(side, round);
    }
  report("Messages", MESSAGES);
}

async function reviews() {
  const list = async (size: number) =>
    timeUntil(await sessionRow(`review-${size}-`), chat.locator("footer"), ".changes", `${size} files`);
  for (let round = 0; round < ROUNDS; round++)
    for (const [side, size] of FILES.entries()) {
      record("Listing the changes, ms", side, await list(size));
      const review = chat.getByRole("button", { name: "Review", exact: true });
      record(
        "Opening the review, ms",
        side,
        await timeUntil(review, page.locator("body"), ".view-line", `changed-${size}.`),
      );
      await type(side);
      record("The window's heap, MiB", side, await profiler.heapMiB());
      await editor.command("View: Close All Editors");
    }
  for (const [side, size] of FILES.entries()) {
    await list(size);
    await chat.getByRole("button", { name: "Apply all" }).click();
    record(
      "Applying all, ms",
      side,
      await timeUntil(editor.dialogButton("Apply"), chat.locator("main"), ".notice", "Applied changes"),
    );
  }
  report("Changed files", FILES);
}

/** Serves the editor's webviews from a second port, with the header that asks the browser for a process of their own. */
async function setWebviewsApart(route) {
  const editorAt = page.url();
  const relay = createServer(({ url }, out) =>
    get(new URL(url, editorAt), (file) =>
      file.pipe(out.writeHead(file.statusCode, { ...file.headers, "origin-agent-cluster": "?1" })),
    ),
  );
  await once(relay.listen(0, "127.0.0.1").unref(), "listening");
  const origin = `http://127.0.0.1:${relay.address().port}`;
  await page.context().grantPermissions(["local-network-access"]); // A page that is handed in does not count as local.
  const response = await route.fetch();
  const body = (await response.text()).replace(/(?<=webviewEndpoint&quot;:&quot;)[./]*/, `${origin}/`);
  const policy = response.headers()["content-security-policy"].replace("frame-src", `frame-src ${origin}`);
  await route.fulfill({ response, body, headers: { ...response.headers(), "content-security-policy": policy } });
}

page.setDefaultTimeout(300_000);
if (IS_APART) await page.route(page.url(), setWebviewsApart, { times: 1 });
await writeSessions();
await page.setViewportSize({ width: 1280, height: 1200 }); // So that every session has a row.
await editor.reload();
const profiler = await openProfiler();
await chats();
await reviews();
