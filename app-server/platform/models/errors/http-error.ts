/** A response that is not a model's stream, with its whole body. The SDKs pass it on as their own error's cause. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    readonly headers: Pick<Headers, "get">,
    readonly body: string,
  ) {
    super(`HTTP ${status}`);
  }
}
