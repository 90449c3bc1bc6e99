import { createHostProxy } from "../../page/webview/host";
import type { StudioActions } from "../messages";

export const host = createHostProxy<StudioActions>();
