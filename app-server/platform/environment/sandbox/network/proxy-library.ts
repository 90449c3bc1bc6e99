// The parts of the sandbox library that the proxy uses. They are a side bundle, because of the certificate code's size.

export { generateCa } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js";
export { secureContextFor } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-leaf.js";
export {
  canonicalizeHost,
  connectViaParentProxy,
  isValidHost,
  proxyAuthHeader,
  resolveParentProxy,
  selectParentProxyUrl,
  shouldBypassParentProxy,
  stripHopByHop,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
