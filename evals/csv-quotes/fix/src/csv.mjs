/** Returns the rows, each a list of strings. Spaces in a field are kept. */
export function parseCsv(text) {
  const field = /(?:"((?:[^"]|"")*)"|(?!")([^,\r\n]*))(,|\r?\n|$)/y;
  const rows = [];
  let row = [];
  while (field.lastIndex < text.length || row.length) {
    const start = field.lastIndex;
    const match = field.exec(text);
    if (!match) throw new Error(`The field at character ${start + 1} is not quoted properly.`);
    row.push(match[1]?.replaceAll('""', '"') ?? match[2]);
    if (match[3] === ",") continue;
    rows.push(row);
    row = [];
  }
  return rows;
}
