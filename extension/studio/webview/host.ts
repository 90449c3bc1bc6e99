import { hostOf } from "../../chat/webview/controls-host";
import type { StudioActions } from "../messages";

export const host = hostOf<StudioActions>();
