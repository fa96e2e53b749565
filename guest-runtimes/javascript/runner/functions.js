// The host's functions, as the program sees them.

import { ask } from "./native.js";
import { CALL } from "./protocol.js";
import { decode, encode } from "./values.js";

export class HostError extends Error {
  name = "HostError";
}

/** Binds each function as a global, unless a session has a variable of that name. */
export function grant(names) {
  for (const name of names) {
    globalThis.HostError = HostError;
    globalThis[name] ??= (...args) => {
      const reply = ask(CALL, { name, args: args.map((value) => encode(value)), kwargs: {} });
      if ("error" in reply) throw new HostError(reply.error);
      return decode(reply.value);
    };
  }
}
