// The common part of Node's `assert`.

import { inspect } from "./inspect.js";

class AssertionError extends Error {
  name = "AssertionError";
}

const isObject = (value) => typeof value === "object" && value !== null;

function deepEqual(a, b, strict) {
  if (!isObject(a) || !isObject(b)) return Object.is(a, b) || (!strict && a == b);
  if (a === b) return true;
  if (strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
  if (a instanceof Date || a instanceof RegExp || a instanceof Error) return `${+a} ${a}` === `${+b} ${b}`;
  if (a instanceof Map || a instanceof Set) {
    const others = [...b];
    const taken = (item) => {
      const at = others.findIndex((other) => deepEqual(item, other, strict));
      return at >= 0 && others.splice(at, 1);
    };
    return a.size === b.size && [...a].every(taken);
  }
  const keys = Object.keys(a);
  const sameSize = keys.length === Object.keys(b).length && (!Array.isArray(a) || a.length === b.length);
  return sameSize && keys.every((key) => Object.hasOwn(b, key) && deepEqual(a[key], b[key], strict));
}

export function assert(holds, message) {
  if (!holds) throw message instanceof Error ? message : new AssertionError(message ?? "the assertion failed");
}

function throws(code, expected) {
  try {
    code();
  } catch (error) {
    if (expected instanceof RegExp) return assert(expected.test(String(error)), `${error} does not match ${expected}`);
    if (isObject(expected)) {
      const matches = (wanted, found) => (wanted instanceof RegExp ? wanted.test(found) : deepEqual(found, wanted, true));
      return assert(Object.entries(expected).every(([key, wanted]) => matches(wanted, error[key])), error);
    }
    if (typeof expected !== "function" || (expected.prototype && error instanceof expected)) return;
    return assert(!Error.isPrototypeOf(expected) && expected(error) === true, error);
  }
  assert(false, "nothing was thrown");
}

Object.assign(assert, { AssertionError, throws, ok: assert, fail: (message) => assert(false, message) });

const COMPARISONS = {
  equal: (a, b) => a == b || Object.is(a, b),
  strictEqual: Object.is,
  deepEqual: (a, b) => deepEqual(a, b, false),
  deepStrictEqual: (a, b) => deepEqual(a, b, true),
};
for (const [name, same] of Object.entries(COMPARISONS)) {
  const expect = (wanted, sign) => (a, b, message) => {
    if (same(a, b) !== wanted) assert(false, message ?? `${inspect(a)} ${sign} ${inspect(b)}`);
  };
  assert[name] = expect(true, "!==");
  assert[`not${name[0].toUpperCase()}${name.slice(1)}`] = expect(false, "===");
}

export const isDeepStrictEqual = COMPARISONS.deepStrictEqual;
