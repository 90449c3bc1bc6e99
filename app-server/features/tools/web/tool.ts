import * as z from "zod";
import { Pages } from "../../../core/tools/media";
import { defineTool, ToolError } from "../../../core/tools/tool";

export const webFetch = defineTool({
  name: "WebFetch",
  description: "Get a web page, a PDF or an image. The user approves each host.",
  input: z.object({ url: z.string().max(4096), pages: Pages }),
  prepare({ url: given, pages }, context) {
    const url = URL.canParse(given) ? new URL(given) : undefined;
    if (!url || !/^https?:$/.test(url.protocol))
      throw new ToolError("Give a full URL that starts with http:// or https://.");
    if (url.username || url.password) throw new ToolError("A URL may not contain a user name or a password.");
    return {
      access: { kind: "fetch", url: url.href, host: url.host },
      run: async () => (await import("./fetch-page")).fetchPage(url, pages, context),
    };
  },
});
