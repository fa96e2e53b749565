// `console`, and the standard streams under it.

import * as os from "qjs:os";
import { toBytes } from "./buffer.js";
import { format, inspect } from "./inspect.js";

/** Writes text or bytes to a descriptor. Returns the number of bytes written, or a negative error number. */
export function write(descriptor, data) {
  const { buffer, byteOffset, length } = toBytes(data);
  return os.write(descriptor, buffer, byteOffset, length);
}

let indent = "";
const counts = new Map();
const starts = new Map();

function printer(descriptor) {
  return (...values) => {
    const text = format(...values);
    write(descriptor, `${indent ? text.replace(/^/gm, indent) : text}\n`);
  };
}

const log = printer(1);
const error = printer(2);

function table(rows) {
  if (typeof rows !== "object" || rows === null) return log(rows);
  const fields = Object.entries(rows).map(([index, row]) => [index, Object(row) === row ? row : { Values: row }]);
  const columns = [...new Set(fields.flatMap(([, row]) => Object.keys(row)))];
  const cell = (row, key) => (key in row ? inspect(row[key], { depth: 0 }) : "");
  const lines = [["(index)", ...columns], ...fields.map(([index, row]) => [index, ...columns.map((key) => cell(row, key))])];
  const widths = lines[0].map((_, at) => lines.reduce((most, line) => Math.max(most, line[at].length), 0));
  const rule = ([left, middle, right]) => left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const [head, ...body] = lines.map((line) => `│ ${line.map((text, at) => text.padEnd(widths[at])).join(" │ ")} │`);
  log([rule("┌┬┐"), head, rule("├┼┤"), ...body, rule("└┴┘")].join("\n"));
}

export const console = {
  log,
  info: log,
  debug: log,
  error,
  warn: error,
  trace: error,
  table,
  dir: (value, options) => log(inspect(value, options)),
  assert(holds, ...values) {
    if (!holds) error(values.length ? `Assertion failed: ${format(...values)}` : "Assertion failed");
  },
  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  group(...values) {
    if (values.length) log(...values);
    indent += "  ";
  },
  groupEnd: () => void (indent = indent.slice(2)),
  time: (label = "default") => void starts.set(label, performance.now()),
  timeEnd: (label = "default") => log(`${label}: ${(performance.now() - starts.get(label)).toFixed(3)}ms`),
};
