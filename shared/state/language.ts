// Translates text for the user. The English text is the key, and is used as it is until a client sets translations.

let translations = new Map<string, string>();

export function setTranslations(table: Record<string, string>): void {
  translations = new Map(Object.entries(table));
}

/** Returns the translation as a list of parts, with a value in place of each `{0}` or `{1}`. A value need not be text. */
export function translateToParts<T>(english: string, values: T[]): (string | T | undefined)[] {
  const parts = (translations.get(english) ?? english).split(/\{(\d)\}/);
  return parts.map((part, index) => (index % 2 ? values[Number(part)] : part));
}

export function t(english: string, ...values: (string | number)[]): string {
  return translateToParts(english, values).join("");
}

export function tCount(amount: number, one: string, many: string): string {
  return t(amount === 1 ? one : many, amount.toLocaleString("en-US"));
}
