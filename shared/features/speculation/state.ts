import type { FeatureFold } from "../../state/fold";

/** A speculation's outcome decides what it may do, so the outcome is an event of its own, which no client can send. */
export const speculationFold: FeatureFold<"speculation"> = {
  reduce({ kind }, event) {
    if (event.type === "speculation.offered") return { speculation: "offered" };
    if (event.type === "speculation.dropped") return { speculation: "dropped" };
    // Release 0.1.0 wrote events of version 1, which kept the outcome in the session's metadata.
    if (event.version > 1 || event.type !== "session.updated" || kind !== "speculation") return undefined;
    const { isDropped, isOffered } = event.changes.metadata ?? {};
    if (isDropped) return { speculation: "dropped" };
    return isOffered ? { speculation: "offered" } : undefined;
  },
};
