/** After this many failures in a row, compaction runs only when the user asks for it. */
export const MAX_COMPACTION_FAILURES = 3;
