import { diffMethods } from "../../../../shared/features/review/protocol";
import type { Result } from "../../../../shared/protocol/methods";
import { lazyHandlers, type Handlers } from "../../../core/server";
import type { Services } from "../../../core/services";

export function reviewHandlers(services: Services): Pick<Handlers, keyof typeof diffMethods> {
  return lazyHandlers(diffMethods, async () => (await import("./methods")).handlers(services));
}

export async function diffOf(services: Services, sessionId: string): Promise<Result<"diff/get">> {
  return (await import("./methods")).getDiff(services, { sessionId });
}
