import type { diffMethods } from "../../../shared/protocol/diff";
import type { Handlers } from "../../core/server";
import type { Services } from "../../core/services";
import type { Isolate } from "../../core/sessions/session-methods";
import type { Review } from "./review";

export const isolate: Isolate = async (environment, cwd) =>
  (await import("./worktree")).createWorktree(environment, cwd);

export function reviewHandlers(services: Services): Pick<Handlers, keyof typeof diffMethods> {
  let loading: Promise<Review> | undefined;
  const review = (): Promise<Review> => (loading ??= import("./review").then(({ Review }) => new Review(services)));
  return {
    "diff/get": async (params) => (await review()).get(params),
    "diff/read": async (params) => (await review()).read(params),
    "diff/apply": async (params) => (await review()).apply(params),
    "diff/discard": async (params) => (await review()).discard(params),
  };
}
