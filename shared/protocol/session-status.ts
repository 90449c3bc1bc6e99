import * as z from "zod";

export const SessionStatus = z.enum(["idle", "running", "waiting", "failed", "interrupted"]);
export type SessionStatus = z.infer<typeof SessionStatus>;
