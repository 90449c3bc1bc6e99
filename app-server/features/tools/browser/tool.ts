import { defineTool } from "../../../core/tools/tool";
import { BrowserInput } from "./input";

export const browserTool = defineTool({
  name: "Browser",
  description:
    "Use a headless browser. open takes a URL or an HTML file. Results show the page, with refs, and its console. type enters text or picks an option, then presses key. read waits for text. eval runs text as JavaScript.",
  input: BrowserInput,
  // The result that calls for it explains it.
  hiddenInputs: ["dismiss"],
  prepare: async (input, context) => (await import("./prepare")).prepareStep(input, context),
});
