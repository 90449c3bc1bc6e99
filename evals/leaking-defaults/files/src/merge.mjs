const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** Objects are merged at every depth. Anything else, a list too, is replaced. */
export function merge(base, changes) {
  const result = { ...base };
  for (const [key, value] of Object.entries(changes)) {
    if (isObject(value) && isObject(result[key])) Object.assign(result[key], merge(result[key], value));
    else result[key] = value;
  }
  return result;
}
