export function createCache(load) {
  const values = new Map();
  return {
    async get(key) {
      if (!values.has(key)) values.set(key, await load(key));
      return values.get(key);
    },
    forget(key) {
      values.delete(key);
    },
  };
}
