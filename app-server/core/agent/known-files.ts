import type { KnownFile } from "../../../shared/protocol/turn";

/** Every line of any file. */
export const ALL_LINES: NonNullable<KnownFile["unread"]> = [{ from: 1, to: Number.MAX_SAFE_INTEGER }];

/** What the model knows of a file once it has been shown `shown` too. Pages of one version add up. */
export function afterShowing(known: KnownFile | undefined, shown: KnownFile): KnownFile {
  if (known?.version !== shown.version) return shown;
  const unread = (known.unread ?? []).flatMap((earlier) =>
    (shown.unread ?? [])
      .map(({ from, to }) => ({ from: Math.max(from, earlier.from), to: Math.min(to, earlier.to) }))
      .filter(({ from, to }) => from <= to),
  );
  return { ...shown, unread };
}
