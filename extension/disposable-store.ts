import * as vscode from "vscode";

/** A part of the extension whose listeners and views end with it. */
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

  /** Answers may overtake each other. What this returns tells whether no other load has begun since. */
  protected beginLoad(): () => boolean {
    const load = ++this.loads;
    return () => load === this.loads;
  }

  /** For news that comes in bursts: `run` follows the first call by `ms`, and stands for all calls in between. */
  protected settled(ms: number, run: () => void): () => void {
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
