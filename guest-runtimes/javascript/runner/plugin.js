// Finds and calls the functions of a plugin.

import { settle } from "./program.js";
import { decode } from "./values.js";

/** By name: what the entry exports in either manner, or else the global functions that it declared. */
let functions;

/** `earlier` is the names that were global before the entry ran. */
export function adopt(exports, commonExports, earlier) {
  const declared = Object.entries(globalThis).filter(([name]) => !earlier.has(name));
  const entries = [exports?.default, exports, commonExports].flatMap((owner) =>
    Object.entries(owner ?? {}).map(([name, value]) => [name, typeof value === "function" ? value.bind(owner) : value]),
  );
  const isPublic = ([name, value]) => typeof value === "function" && !name.startsWith("_");
  functions = new Map((entries.length ? entries : declared).filter(isPublic));
}

export function call(name, { args, kwargs }) {
  if (!functions.has(name)) {
    throw new TypeError(`the plugin has no function \`${name}\`; it has: ${[...functions.keys()].join(", ")}`);
  }
  return settle(functions.get(name)(...decode(Object.keys(kwargs).length ? [...args, kwargs] : args)));
}
