// Finds and calls the functions of a plugin.

import { waitFor } from "./program.js";
import { decode } from "./values.js";

/** The plugin's functions by name: its ES or CommonJS exports or, if it has none, the globals that it declared. */
let functions;

/** Records the plugin's functions. `earlier` holds the names that were global before its entry file ran. */
export function register(exports, commonExports, earlier) {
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
  return waitFor(functions.get(name)(...decode(Object.keys(kwargs).length ? [...args, kwargs] : args)));
}
