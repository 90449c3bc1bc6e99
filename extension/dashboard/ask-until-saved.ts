import * as vscode from "vscode";
import { messageOf } from "../../shared/protocol/errors";
import { withoutLinks } from "../notify";

type Options = Pick<vscode.InputBoxOptions, "title" | "prompt" | "placeHolder" | "value">;

/**
 * Asks for a text, and keeps the box open until `save` has succeeded, so that a refusal shows under what was typed.
 * Returns undefined if the user cancels.
 */
export function askUntilSaved<T>(options: Options, save: (text: string) => Promise<T>): Promise<T | undefined> {
  const box = vscode.window.createInputBox();
  box.title = options.title;
  box.prompt = withoutLinks(options.prompt ?? "");
  box.placeholder = options.placeHolder;
  box.value = options.value ?? "";
  box.ignoreFocusOut = true;
  return new Promise((resolve) => {
    box.onDidChangeValue(() => (box.validationMessage = undefined));
    box.onDidHide(() => {
      resolve(undefined);
      box.dispose();
    });
    box.onDidAccept(async () => {
      if (box.busy || !box.value.trim()) return;
      box.busy = true;
      try {
        resolve(await save(box.value.trim()));
        box.hide();
      } catch (error) {
        box.validationMessage = withoutLinks(messageOf(error));
        box.busy = false;
      }
    });
    box.show();
  });
}
