import { createCache } from "./cache.mjs";

export function createUsers(database) {
  const cache = createCache((id) => database.findUser(id));
  return {
    find: (id) => cache.get(id),
    async rename(id, name) {
      await database.updateUser(id, { name });
      cache.forget(id);
    },
  };
}
