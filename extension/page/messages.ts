// The envelopes of a webview's request to the extension, and of the response.

export interface WebviewRequest<Actions> {
  id: number;
  action: keyof Actions;
  args: unknown[];
}

export interface WebviewResponse {
  type: "answer";
  id: number;
  result?: unknown;
  error?: string;
}
