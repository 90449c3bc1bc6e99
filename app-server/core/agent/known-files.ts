import type { KnownFile } from "../../../shared/protocol/turn";

/** A range that covers every line of any file. */
export const ALL_LINES: NonNullable<KnownFile["unread"]> = [{ from: 1, to: Number.MAX_SAFE_INTEGER }];

/**
 * What the model knows of a file once it has also been shown `shown`. A line of one version stays unread only if no
 * page has shown it.
 */
export function afterShowing(known: KnownFile | undefined, shown: KnownFile): KnownFile {
  if (known?.version !== shown.version) return shown;
  const unread = (known.unread ?? []).flatMap((earlier) =>
    (shown.unread ?? [])
      .map(({ from, to }) => ({ from: Math.max(from, earlier.from), to: Math.min(to, earlier.to) }))
      .filter(({ from, to }) => from <= to),
  );
  return { ...shown, unread };
}
