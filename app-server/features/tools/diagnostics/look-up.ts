import { defineTool } from "../../../core/tools/tool";
import { LookUpInput } from "./look-up-input";

export const lookUp = defineTool({
  name: "LookUp",
  description:
    "Ask a language server, which follows imports and types. definition, references and rename need symbol, and a file_path that has it. rename changes every use to new_name. symbols outlines a file, or without file_path finds declarations by name.",
  input: LookUpInput,
  async prepare(input, context) {
    if (input.what === "rename") return (await import("./rename")).prepareRename(input, context);
    if (input.what === "symbols") return (await import("./symbols")).prepareSymbols(input, context);
    return (await import("./places")).preparePlaces(input.what, input, context);
  },
});
