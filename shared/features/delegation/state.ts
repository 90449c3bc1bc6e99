import type { FeatureFold } from "../../state/fold";

export const delegationFold: FeatureFold<"team"> = {
  initial: () => ({ team: null }),
  reduce: (_, event) => (event.type === "team.updated" ? { team: event.team } : undefined),
};
