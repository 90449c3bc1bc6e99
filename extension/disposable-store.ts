import * as vscode from "vscode";

/** The base class for a part of the extension that owns listeners and views, and disposes of them with itself. */
export abstract class DisposableStore implements vscode.Disposable {
  private readonly owned: vscode.Disposable[] = [];
  private loads = 0;

  dispose(): void {
    for (const disposable of this.owned.splice(0)) disposable.dispose();
  }

  protected own(...disposables: vscode.Disposable[]): void {
    this.owned.push(...disposables);
  }

  protected emitter<T = void>(): vscode.EventEmitter<T> {
    const emitter = new vscode.EventEmitter<T>();
    this.own(emitter);
    return emitter;
  }

  /** Guards against responses that arrive out of order. The returned function is true until another load begins. */
  protected beginLoad(): () => boolean {
    const load = ++this.loads;
    return () => load === this.loads;
  }

  /** Returns a function that calls `run` once, `ms` after its first call, however often it is called meanwhile. */
  protected throttled(ms: number, run: () => void): () => void {
    let timer: NodeJS.Timeout | undefined;
    this.own({ dispose: () => clearTimeout(timer) });
    return () => {
      timer ??= setTimeout(() => {
        timer = undefined;
        run();
      }, ms);
    };
  }
}
