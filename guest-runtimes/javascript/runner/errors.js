// Reports an uncaught exception.

import { write } from "./console.js";
import { describeError, inspect } from "./inspect.js";
import { ask } from "./native.js";
import { ERROR } from "./protocol.js";

function describe(thrown) {
  if (!(thrown instanceof Error)) {
    const message = typeof thrown === "string" ? thrown : inspect(thrown);
    return ["Error", message, `Uncaught ${inspect(thrown)}`];
  }
  const type = thrown.name === "Error" ? thrown.constructor.name : thrown.name;
  const cause = thrown.cause === undefined ? "" : `\nCaused by: ${inspect(thrown.cause)}`;
  return [type || "Error", thrown.message, describeError(thrown) + cause];
}

/** Prints the error and sends it to the host, with the innermost line that is in the program's own file. */
export function report(thrown, file) {
  let texts = ["Error", "", "Uncaught error that cannot be shown"];
  try {
    texts = describe(thrown).map((text) => String(text).toWellFormed());
  } catch {
    // A getter of the thrown value has thrown too, so the default texts are used.
  }
  const [type, message, traceback] = texts;
  // An instance of a subclass of Error has its constructor as the first frame, which is skipped.
  const frames = traceback.split("\n").filter((frame) => /^ +at /.test(frame) && !frame.includes(`at ${type} (`));
  const frame = frames.find((frame) => frame.includes(`${file}:`));
  const line = Number(/:(\d{1,9})(?::\d+)?\)?$/.exec(frame)?.[1]) || null;
  ask(ERROR, { type, message, line, traceback: `${traceback}\n` });
  write(2, `${traceback}\n`);
}
