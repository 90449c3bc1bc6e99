/** Returns the rows, each a list of strings. Spaces in a field are kept. */
export function parseCsv(text) {
  return text
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split(","));
}
