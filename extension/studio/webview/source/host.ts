import { createHostProxy } from "../../../page/webview/host";
import type { SourceActions } from "../../messages";

export const host = createHostProxy<SourceActions>();
