// The common part of Node's `fs`.

import * as os from "qjs:os";
import * as std from "qjs:std";
import { Buffer, toBytes } from "./buffer.js";
import { write } from "./console.js";
import { schedule } from "./loop.js";

const CODES = { 2: "EACCES", 8: "EBADF", 20: "EEXIST", 28: "EINVAL", 31: "EISDIR", 44: "ENOENT", 54: "ENOTDIR", 55: "ENOTEMPTY", 63: "EPERM", 69: "EROFS" };
const STREAMS = { __proto__: null, "/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2 };

/** Throws if `status` is an error number below zero. */
function check(status, call, path) {
  if (status >= 0) return status;
  const code = CODES[-status] ?? `E${-status}`;
  throw Object.assign(new Error(`${code}: ${std.strerror(-status)}, ${call} '${path}'`), { code, path });
}

/** Returns the value of a `[value, errno]` pair from `qjs:os`, or throws its error. */
function unwrap([value, errno], call, path) {
  check(-errno, call, path);
  return value;
}

const encodingOf = (options) => (typeof options === "string" ? options : options?.encoding);

function withFile(path, flags, use) {
  if (typeof path === "number" || path in STREAMS) return use(STREAMS[path] ?? path);
  const descriptor = check(os.open(path, flags), "open", path);
  try {
    return use(descriptor);
  } finally {
    os.close(descriptor);
  }
}

function readFileSync(path, options) {
  const data = withFile(path, os.O_RDONLY, (descriptor) => {
    const parts = [];
    for (let size = 4096; ; size = Math.min(2 * size, 1 << 20)) {
      const part = new Uint8Array(size);
      // Standard input is read through C's buffered stream, which may hold what an earlier `getline` read ahead.
      const count = descriptor ? os.read(descriptor, part.buffer, 0, size) : std.in.read(part.buffer, 0, size);
      if (!check(count, "read", path)) return Buffer.concat(parts);
      parts.push(part.subarray(0, count));
    }
  });
  return encodingOf(options) ? data.toString(encodingOf(options)) : data;
}

function writeFileSync(path, data, options, append = options?.flag?.includes("a")) {
  const bytes = toBytes(data, encodingOf(options));
  const flags = os.O_WRONLY | os.O_CREAT | (append ? os.O_APPEND : os.O_TRUNC);
  withFile(path, flags, (descriptor) => check(write(descriptor, bytes), "write", path));
}

function statSync(path) {
  const { size, mode, mtime } = unwrap(os.stat(path), "stat", path);
  const is = (kind) => () => (mode & os.S_IFMT) === kind;
  return { size, mode, mtimeMs: mtime, mtime: new Date(mtime), isFile: is(os.S_IFREG), isDirectory: is(os.S_IFDIR) };
}

const existsSync = (path) => os.stat(path)[1] === 0;

function readdirSync(path, options) {
  const names = unwrap(os.readdir(path), "scandir", path).filter((name) => name !== "." && name !== "..");
  return options?.withFileTypes ? names.map((name) => ({ name, ...statSync(`${path}/${name}`) })) : names;
}

function mkdirSync(path, options) {
  if (!options?.recursive) return void check(os.mkdir(path), "mkdir", path);
  for (const { index } of `${path}/`.matchAll(/(?<=[^/])\//g)) {
    if (!existsSync(path.slice(0, index))) mkdirSync(path.slice(0, index));
  }
}

function rmSync(path, options) {
  if (options?.force && !existsSync(path)) return;
  if (options?.recursive && statSync(path).isDirectory()) {
    for (const name of readdirSync(path)) rmSync(`${path}/${name}`, options);
  }
  check(os.remove(path), "rm", path);
}

const synchronous = {
  readFileSync,
  writeFileSync,
  statSync,
  readdirSync,
  mkdirSync,
  rmSync,
  appendFileSync: (path, data, options) => writeFileSync(path, data, options, true),
  copyFileSync: (from, to) => writeFileSync(to, readFileSync(from)),
  renameSync: (from, to) => void check(os.rename(from, to), "rename", from),
  accessSync: (path) => void statSync(path),
  unlinkSync: (path) => rmSync(path),
  rmdirSync: rmSync,
};

export const fs = {
  ...synchronous,
  existsSync,
  writeSync: (descriptor, data) => check(write(descriptor, data), "write", descriptor),
  promises: {},
};

// Each function also gets a version that returns a promise, and one that takes a callback.
for (const [syncName, call] of Object.entries(synchronous)) {
  const name = syncName.replace(/Sync$/, "");
  const promised = (fs.promises[name] = async (...args) => call(...args));
  fs[name] = (...args) => {
    const later = (...answer) => schedule(args.at(-1), 0, false, answer);
    promised(...args.slice(0, -1)).then((value) => later(null, value), later);
  };
}
