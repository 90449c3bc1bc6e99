import { diffMethods } from "../../../shared/protocol/diff";
import { lazyHandlers, type Handlers } from "../../core/server";
import type { Services } from "../../core/services";

export function reviewHandlers(services: Services): Pick<Handlers, keyof typeof diffMethods> {
  return lazyHandlers(diffMethods, async () => (await import("./methods")).handlers(services));
}
