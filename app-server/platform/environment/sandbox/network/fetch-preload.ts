// Every Node process in the sandbox loads this first. Before NODE_USE_ENV_PROXY, Node's `fetch` ignored the proxy.

const GLOBAL_DISPATCHER = Symbol.for("undici.globalDispatcher.1");
const LOCAL_ADDRESS = /^(?!http)|^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])[:/]/;

if (process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  // Node 22 would warn at every start that the proxy is experimental, which spoils tests that read standard error.
  const printers = process.listeners("warning");
  process.removeAllListeners("warning").on("warning", (warning: NodeJS.ErrnoException) => {
    if (warning.code !== "UNDICI-EHPA") for (const print of printers) print(warning);
  });
} else if ("fetch" in globalThis) {
  const ownFetch = globalThis.fetch;
  let prepared: Promise<void> | undefined;
  globalThis.fetch = async function fetch(input, init) {
    const address = typeof input === "object" && "url" in input ? input.url : String(input);
    if (!LOCAL_ADDRESS.test(address)) await (prepared ??= useProxy());
    return ownFetch(input, init);
  };
}

async function useProxy(): Promise<void> {
  // A program that has chosen a dispatcher, such as a mock, keeps it.
  const chosen = (globalThis as Record<symbol, object | undefined>)[GLOBAL_DISPATCHER];
  if (chosen && chosen.constructor.name !== "Agent") return;
  const { EnvHttpProxyAgent, setGlobalDispatcher } = await import("undici");
  setGlobalDispatcher(new EnvHttpProxyAgent());
}
