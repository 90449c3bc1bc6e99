import type { FeatureFold } from "../../state/fold";

export const routerFold: FeatureFold<"dismissedAt"> = {
  initial: () => ({ dismissedAt: 0 }),
  reduce: (_, event) => (event.type === "need.dismissed" ? { dismissedAt: event.at } : undefined),
};
