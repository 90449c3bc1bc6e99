// Runs one scenario against one peer: a model of its own, a time cap, and no process left behind.

import { setTimeout as sleep } from "node:timers/promises";
import { startModel } from "./model.mjs";
import { launchOf, peers } from "./peers.mjs";
import { kill, treeOf } from "./processes.mjs";

/** @typedef {import('./model.mjs').ModelRequest} ModelRequest */
/** @typedef {import('./model.mjs').Reply} Reply */
/**
 * @typedef {object} Turn
 * @property {string} prompt
 * @property {number} sentAt
 * @property {number} [firstTextAt]
 * @property {number} [endedAt]
 * @property {string} text What the client was shown.
 * @property {ModelRequest[]} requests Side requests are left out.
 * @property {Promise<string>} ended Resolves to why it ended.
 */
/** @typedef {ReturnType<typeof createTrial>} Trial */

/**
 * @template T
 * @param {string} name
 * @param {{home: string, tmp: string, cwd: string, variables?: Record<string, string>}} folders
 * @param {number} capSeconds
 * @param {(trial: Trial) => Promise<T>} scenario
 * @returns {Promise<T>}
 */
export async function runTrial(name, folders, capSeconds, scenario) {
  const over = new AbortController();
  const model = await startModel((request) => trial.answer(request));
  const trial = createTrial(peers[name], launchOf(name, folders, model.url), over.signal);
  const capped = sleep(capSeconds * 1000, undefined, { signal: over.signal }).then(() => {
    throw new Error(`stopped at the ${capSeconds} s cap, after ${trial.requests.length} requests`);
  });
  try {
    return await Promise.race([scenario(trial), capped]);
  } finally {
    over.abort();
    await trial.killAll();
    await model.close();
  }
}

/** @param {import('./peers.mjs').Peer} peer @param {import('./stdio.mjs').Launch} launch @param {AbortSignal} signal */
function createTrial(peer, launch, signal) {
  /** @type {ModelRequest[]} */
  const requests = [];
  /** @type {import('./drivers.mjs').Agent | undefined} */
  let agent;
  /** @type {{turn: Turn, replies: Reply[]} | undefined} */
  let current;
  let prompts = 0;

  const processes = () => treeOf((agent?.children() ?? []).flatMap(({ pid }) => pid ?? []));

  /** @param {string} text */
  function onText(text) {
    if (!current || !text) return;
    current.turn.firstTextAt ??= performance.now();
    current.turn.text += text;
  }

  /** Sends a prompt, whose requests get `replies` in order. @param {string} session @param {Reply[]} replies */
  function begin(session, replies) {
    signal.throwIfAborted();
    const prompt = `Carry out task ${++prompts} of the benchmark.`;
    const turn = /** @type {Turn} */ ({ prompt, sentAt: performance.now(), text: "", requests: [] });
    current = { turn, replies };
    turn.ended = agent.prompt(session, prompt).finally(() => (turn.endedAt = performance.now()));
    turn.ended.catch(() => {}); // A scenario may kill the peer and never look.
    return turn;
  }

  return {
    peer,
    cwd: launch.cwd,
    requests,
    processes,
    begin,

    /** Starts the peer, then makes a session or resumes the one given. @param {string} [resuming] */
    async open(resuming) {
      signal.throwIfAborted();
      current = undefined;
      agent = peer.driver(launch, onText, resuming);
      await agent.initialize();
      if (!resuming) return agent.newSession();
      await agent.resume(resuming);
      return resuming;
    },
    newSession() {
      signal.throwIfAborted();
      return agent.newSession();
    },
    cancel: (/** @type {string} */ session) => agent.cancel(session),

    /**
     * A whole turn. Fails unless each reply was asked for once and the client was shown the last one whole.
     * @param {string} session @param {Reply[]} [replies]
     */
    async turn(session, replies = [{ text: `Task ${prompts + 1} is done.` }]) {
      const turn = begin(session, replies);
      const reason = await turn.ended;
      const { text, deltas = [text] } = replies.at(-1);
      const expected = deltas.join("");
      if (turn.requests.length !== replies.length) {
        throw new Error(`turn ended (${reason}) after ${turn.requests.length} requests, not ${replies.length}`);
      }
      if (turn.text !== expected)
        throw new Error(`client got other text than was sent (${turn.text.length} of ${expected.length} characters)`);
      return turn;
    },

    /** The model's script. A side request, such as for a title, gets the default reply. @param {ModelRequest} request */
    answer(request) {
      if (!current || !request.tools.length || !request.raw.includes(current.turn.prompt)) return undefined;
      requests.push(request);
      return current.replies[current.turn.requests.push(request) - 1];
    },

    /** A wait that ends with the trial. @param {number} milliseconds */
    pause: (milliseconds) => sleep(milliseconds, undefined, { signal }),

    async killAll() {
      for (let left = processes(); left.length; left = processes()) {
        left.forEach(kill);
        await sleep(10);
      }
    },
  };
}
