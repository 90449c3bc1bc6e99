// The entry point `tiller/runtime`.

export { AgentRuntime, type RunHandle, type RunOptions, type RuntimeOptions } from "./runtime/agent-runtime";
export { budget, policy, workspaceBoundary, type Middleware } from "./runtime/middleware";
export { RuntimeServices, type SessionService, type WorkspaceService } from "./runtime/services";
