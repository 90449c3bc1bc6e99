import { hostOf } from "../../page/webview/host";
import type { StudioActions } from "../messages";

export const host = hostOf<StudioActions>();
