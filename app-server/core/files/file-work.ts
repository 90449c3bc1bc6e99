/** Runs work on a session's files one piece at a time, within this process. */
export class FileWork {
  private readonly last = new Map<string, Promise<unknown>>();

  run<T>(sessionId: string, work: () => Promise<T>): Promise<T> {
    const result = (this.last.get(sessionId) ?? Promise.resolve()).then(work);
    const settled = result.catch(() => undefined);
    this.last.set(sessionId, settled);
    void settled.then(() => this.last.get(sessionId) === settled && this.last.delete(sessionId));
    return result;
  }
}
