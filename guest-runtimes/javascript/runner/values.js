// Converts values between JavaScript and the tagged JSON of docs/values.md.

import { inspect } from "./inspect.js";

const TAG = "$fuelbox";
const MAX_DEPTH = 96;

const tagged = (kind, keys) => ({ [TAG]: kind, ...keys });
const repr = (value) =>
  tagged("repr", { type: String(value?.constructor?.name ?? typeof value).toWellFormed(), repr: inspect(value).toWellFormed() });

/** `depth` counts levels of JSON. `open` holds the objects that contain `value`, to detect cycles. */
export function encode(value, depth = 0, open = new Set()) {
  switch (typeof value) {
    case "undefined":
      return null;
    case "boolean":
      return value;
    case "string":
      return value.toWellFormed();
    case "number":
      return Number.isFinite(value) ? value : tagged("float", { value: value > 0 ? "inf" : value < 0 ? "-inf" : "nan" });
    case "bigint":
      if (value >= -(2n ** 63n) && value < 2n ** 64n) return JSON.rawJSON(`${value}`);
      return tagged("int", { value: `${value}` });
  }
  if (value === null) return null;
  if (typeof value !== "object" || depth > MAX_DEPTH || open.has(value)) return repr(value);
  open.add(value);
  const form = encodeObject(value, (item, levels) => encode(item, depth + levels, open));
  open.delete(value);
  return form;
}

function encodeObject(value, inner) {
  if (value instanceof ArrayBuffer) value = new Uint8Array(value);
  if (value instanceof Uint8Array) return tagged("bytes", { base64: value.toBase64() });
  if (Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView))) {
    return Array.from(value, (item) => inner(item, 1));
  }
  if (value instanceof Date) {
    return isNaN(value) ? null : tagged("datetime", { value: value.toISOString().replace("Z", "+00:00") });
  }
  if (value instanceof Set) return tagged("set", { items: Array.from(value, (item) => inner(item, 2)) });
  if (value instanceof Error || value instanceof RegExp || value instanceof Promise) return repr(value);
  if (typeof value.toJSON === "function") return inner(value.toJSON(), 1);
  const pairs = value instanceof Map ? [...value] : Object.entries(value).filter(([, item]) => item !== undefined);
  if (pairs.every(([key]) => typeof key === "string" && (key !== TAG || foreign.has(value)))) {
    return Object.fromEntries(pairs.map(([key, item]) => [key.toWellFormed(), inner(item, 1)]));
  }
  return tagged("dict", { items: pairs.map((pair) => pair.map((item) => inner(item, 3))) });
}

/** Tagged forms that JavaScript has no type for. They stay as they are, and can be passed back. */
const foreign = new WeakSet();

const decoders = {
  __proto__: null,
  float: ({ value }) => ({ inf: Infinity, "-inf": -Infinity })[value] ?? NaN,
  int: ({ value }) => (value.startsWith("-") ? -BigInt(value.slice(1)) : BigInt(value)),
  bytes: ({ base64 }) => Uint8Array.fromBase64(base64),
  tuple: ({ items, names = [] }) => withNames(items.map(decode), names),
  set: ({ items }) => new Set(items.map(decode)),
  frozenset: ({ items }) => new Set(items.map(decode)),
  dict: ({ items }) => new Map(items.map(decode)),
  date: ({ value }) => new Date(value),
  datetime: ({ value }) => new Date(value),
  repr: (form) => form.repr,
  record: ({ fields }) => decode(fields),
  enum: ({ value }) => decode(value),
  uuid: ({ value }) => value,
  path: ({ value }) => decode(value),
};

/** Lets a named tuple's items be read by their names too. */
function withNames(items, names) {
  names.forEach((name, at) => name in items || Object.defineProperty(items, name, { value: items[at] }));
  return items;
}

export function decode(form) {
  if (typeof form !== "object" || form === null) return form;
  if (Array.isArray(form)) return form.map(decode);
  if (!Object.hasOwn(form, TAG)) return Object.fromEntries(Object.entries(form).map(([key, item]) => [key, decode(item)]));
  return decoders[form[TAG]]?.(form) ?? markForeign(form);
}

function markForeign(form) {
  if (typeof form === "object" && form !== null) {
    foreign.add(form);
    Object.values(form).forEach(markForeign);
  }
  return form;
}
