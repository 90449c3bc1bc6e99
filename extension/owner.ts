import * as vscode from "vscode";

/** A part of the extension whose listeners and views end with it. */
export abstract class Owner implements vscode.Disposable {
  private readonly owned: vscode.Disposable[] = [];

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
}
