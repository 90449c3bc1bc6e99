// Reads a model's family and version from its name, however a cloud, a gateway or a deployment has wrapped it.

interface ModelName {
  words: string[];
  /** 5.6 is 506, so that 5.10 comes after it. */
  version: number | undefined;
}

/** A date, Bedrock's revision, and words that say how settled a release is. */
const RELEASE = /[-@]20\d\d-?\d\d-?\d\d|-v\d+:\d+.*|-(latest|preview|exp)\b/g;
const VERSION_PART = /^v?(0|[1-9]\d?)$/;
/** A model that is more than two generations older says little about a new one. */
const MAX_VERSION_GAP = 299;

export function undated(model: string): string {
  return model.toLowerCase().replace(/[-@]20\d\d-?\d\d-?\d\d$/, "");
}

/** With `brand`, only the numbers after that word count as the version. */
function readName(model: string, brand?: string): ModelName {
  const parts = model
    .toLowerCase()
    .replace(RELEASE, "")
    .replace(/(gpt|gemini|grok|claude|sonnet|opus|haiku)(?=\d)/g, "$1-")
    .split(/[^a-z\d]+/);
  const rest = parts.slice(brand ? parts.indexOf(brand) + 1 : 0);
  const start = rest.findIndex((part) => VERSION_PART.test(part));
  const [major, minor] = (start < 0 ? [] : rest.slice(start, start + 2)).map((part) => VERSION_PART.exec(part)?.[1]);
  return {
    words: parts.filter((part) => part && !/^v?\d+$/.test(part)),
    version: major ? Number(major) * 100 + Number(minor ?? 0) : undefined,
  };
}

/** Whether both names have a version, and the two differ. */
export function differInVersion(a: string, b: string): boolean {
  const versions = [a, b].map((model) => readName(model).version);
  return !versions.includes(undefined) && versions[0] !== versions[1];
}

/** The newest of `ids` that differs from `model` in its version alone. */
export function newestOfFamily(model: string, ids: string[]): string | undefined {
  const family = readName(model).words.join();
  return ids
    .map((id) => ({ id, ...readName(id) }))
    .filter(({ words }) => words.join() === family)
    .sort((a, b) => (b.version ?? 0) - (a.version ?? 0))[0]?.id;
}

/**
 * The known model that `model` is most like. That is the one with the most words, all of which are in its name, and
 * then the closest earlier version. For a new line of a known brand, it is the brand's closest version. Of equals, the
 * first wins.
 */
export function nearestOf<T extends { id: string }>(model: string, known: T[]): T | undefined {
  const { words } = readName(model);
  const candidates = known.flatMap((entry) => {
    const other = readName(entry.id.split("/").at(-1) ?? "");
    const [brand = ""] = other.words;
    if (!words.includes(brand)) return [];
    const { version } = readName(model, brand);
    const shared = other.words.every((word) => words.includes(word)) ? other.words.length : 0;
    // Without two versions to compare, a brand alone is too little to go by.
    if (version === undefined || other.version === undefined) {
      return shared > 1 ? [{ entry, shared, distance: 20_000 - (other.version ?? 0) }] : [];
    }
    const gap = version - other.version;
    if (Math.abs(gap) > MAX_VERSION_GAP) return [];
    return [{ entry, shared, distance: gap >= 0 ? gap : MAX_VERSION_GAP - gap }];
  });
  return candidates.sort((a, b) => b.shared - a.shared || a.distance - b.distance)[0]?.entry;
}
