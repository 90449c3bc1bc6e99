import type { Compilable, CompiledQuery, Kysely } from "kysely";
import type { Tables } from "./migrations";

/** Stands for a named value while a query is compiled. */
class Placeholder {
  constructor(readonly name: string) {}
}

/** For the queries of every step: building one costs more than running it, so it is built once, around placeholders. */
export function prepared<Values extends Record<string, unknown>, Row>(
  build: (db: Kysely<Tables>, values: Values) => Compilable<Row>,
): (db: Kysely<Tables>, values: Values) => Promise<Row[]> {
  const placeholders = new Proxy({} as Values, { get: (_, name: string) => new Placeholder(name) });
  let query: CompiledQuery<Row> | undefined;
  return async (db, values) => {
    query ??= build(db, placeholders).compile();
    const parameters = query.parameters.map((value) => (value instanceof Placeholder ? values[value.name] : value));
    return (await db.executeQuery<Row>({ ...query, parameters })).rows;
  };
}
