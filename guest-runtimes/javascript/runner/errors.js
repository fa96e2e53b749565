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

/** Returns the innermost line of a stack trace that is in the program's own file. */
function lineOf(traceback, type, file) {
  // An instance of a subclass of Error has its constructor as the first frame, which is skipped.
  const frames = traceback.split("\n").filter((frame) => /^ +at /.test(frame) && !frame.includes(`at ${type} (`));
  const frame = frames.find((frame) => frame.includes(`${file}:`));
  return Number(/:(\d{1,9})(?::\d+)?\)?$/.exec(frame)?.[1]) || null;
}

/** Tells the host of the line from which the program exits with a code other than 0. */
export function reportExit(code, file) {
  const line = lineOf(String(new Error().stack), "Error", file);
  ask(ERROR, { type: "SystemExit", message: `the program exited with code ${code}`, line, traceback: null });
}

/** Prints the error, and sends it to the host. */
export function report(thrown, file) {
  let texts = ["Error", "", "Uncaught error that cannot be shown"];
  try {
    texts = describe(thrown).map((text) => String(text).toWellFormed());
  } catch {
    // A getter of the thrown value has thrown too, so the default texts are used.
  }
  const [type, message, traceback] = texts;
  ask(ERROR, { type, message, line: lineOf(traceback, type, file), traceback: `${traceback}\n` });
  write(2, `${traceback}\n`);
}
