import type { Compilable, CompiledQuery, Kysely } from "kysely";
import { dialectOf, type Dialect } from "./dialect";
import type { Tables } from "./migrations";

/** Stands for a named value while a query is compiled. */
class Placeholder {
  constructor(readonly name: string) {}
}

/**
 * Builds a query once, with placeholders for its values. It is for queries that run in every step, since building one
 * costs more than running it.
 */
export function prepared<Values extends Record<string, unknown>, Row>(
  build: (db: Kysely<Tables>, values: Values) => Compilable<Row>,
): (db: Kysely<Tables>, values: Values) => Promise<Row[]> {
  const placeholders = new Proxy({} as Values, { get: (_, name: string) => new Placeholder(name) });
  const compiled = new Map<Dialect, CompiledQuery<Row>>();
  return async (db, values) => {
    const query = compiled.get(dialectOf(db)) ?? build(db, placeholders).compile();
    compiled.set(dialectOf(db), query);
    const parameters = query.parameters.map((value) => (value instanceof Placeholder ? values[value.name] : value));
    return (await db.executeQuery<Row>({ ...query, parameters })).rows;
  };
}
