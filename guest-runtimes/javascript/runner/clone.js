// `structuredClone`, for the types that data is made of.

export function structuredClone(original) {
  const copies = new Map();

  function keep(value, copy) {
    copies.set(value, copy);
    return copy;
  }

  function clone(value) {
    if (typeof value === "function" || typeof value === "symbol") {
      throw new DOMException(`a ${typeof value} cannot be cloned`, "DataCloneError");
    }
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    if (value instanceof ArrayBuffer) return keep(value, value.slice(0));
    if (value instanceof Date || value instanceof RegExp || ArrayBuffer.isView(value)) {
      return keep(value, new value.constructor(value));
    }
    if (value instanceof Error) return keep(value, Object.assign(new Error(value.message), { name: value.name }));
    const kind = [Map, Set, Array].find((kind) => value instanceof kind) ?? Object;
    const copy = keep(value, new kind());
    if (kind === Map) value.forEach((item, key) => copy.set(clone(key), clone(item)));
    else if (kind === Set) value.forEach((item) => copy.add(clone(item)));
    else for (const [key, item] of Object.entries(value)) copy[key] = clone(item);
    return copy;
  }

  return clone(original);
}
