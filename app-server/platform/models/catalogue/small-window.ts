import type { ProfileName } from "../profiles";

/** The first request takes about 4,000 tokens, and reading one file can take 10,000 more. */
const MIN_WINDOW = 16_000;

const HOW_TO_RAISE: Partial<Record<ProfileName, string>> = {
  ollama: `Raise "Context length" in Ollama's settings, or start it with OLLAMA_CONTEXT_LENGTH=65536. A model's own num_ctx wins over both.`,
  lmstudio: `In LM Studio, load the model again with a larger "Context Length", or run: lms load --context-length 65536`,
  llamacpp: "Start llama-server with -c 65536. If you set --parallel, its slots share that number.",
  vllm: "Start vLLM with --max-model-len 65536.",
};

export function howToRaiseWindow(profile: ProfileName | undefined): string {
  return (
    (profile && HOW_TO_RAISE[profile]) ??
    "Raise the server's context length (for Ollama, num_ctx or OLLAMA_CONTEXT_LENGTH), and set the model's contextWindow to match."
  );
}

export function isTooSmall(window: number): boolean {
  return window < MIN_WINDOW;
}

/** Undefined if the window is large enough, or unknown. */
export function smallWindowWarning(
  profile: ProfileName | undefined,
  model: string,
  window: number | undefined,
): string | undefined {
  if (!window || !isTooSmall(window)) return undefined;
  const size = `${model} runs with a context window of ${window.toLocaleString("en-US")} tokens, which is too small.`;
  return `${size} Tiller's first request alone takes about 4,000, and real work needs 32,000 or more. ${howToRaiseWindow(profile)}`;
}
