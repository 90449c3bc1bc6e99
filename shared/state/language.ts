// Words for the user, in their language. English is the key, and stays as it is until a client sets translations.

let translations = new Map<string, string>();

export function setTranslations(table: Record<string, string>): void {
  translations = new Map(Object.entries(table));
}

/** The translation's own words, with the value for each `{0}` or `{1}` between them. */
export function phraseOf<T>(english: string, values: T[]): (string | T | undefined)[] {
  const parts = (translations.get(english) ?? english).split(/\{(\d)\}/);
  return parts.map((part, index) => (index % 2 ? values[Number(part)] : part));
}

export function t(english: string, ...values: (string | number)[]): string {
  return phraseOf(english, values).join("");
}

export function tCount(amount: number, one: string, many: string): string {
  return t(amount === 1 ? one : many, amount.toLocaleString("en-US"));
}
