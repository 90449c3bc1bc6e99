export function createCache(load) {
  const values = new Map();
  return {
    async get(key) {
      if (!values.has(key)) {
        const loading = Promise.resolve(load(key));
        values.set(key, loading);
        loading.catch(() => values.get(key) === loading && values.delete(key));
      }
      return values.get(key);
    },
    forget(key) {
      values.delete(key);
    },
  };
}
