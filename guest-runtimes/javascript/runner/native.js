// The operations that `patches.wat` adds to QuickJS, among them the host call that `vm/hostcall.rs` answers.
// The host generates `protocol.js`, which numbers the messages, from `guest-runtimes/protocol.rs`.

import { exePath as native } from "qjs:os";

/** Flags for `evaluate`. */
export const [MODULE, HIDE_CALLER, ASYNC, MAIN] = [1, 64, 128, 256];
export const [PENDING, FULFILLED, REJECTED] = [0, 1, 2];

// These are bound at start-up, so that a program that replaces them does not affect the runner.
const { parse, stringify } = JSON;

/** A reviver that turns an integer into a BigInt if a number cannot hold it exactly. */
function exactly(_key, value, { source }) {
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
}

/** Sends JSON, and returns the parsed reply if there is one. */
export function ask(kind, message = null) {
  const reply = native(0, kind, stringify(message), 0);
  return reply && (/[:,[]-?\d{16}/.test(reply) ? parse(reply, exactly) : parse(reply));
}

export const evaluate = (source, file, flags) => native(1, source, file, flags);
/** Registers the function that the host and QuickJS call for each event. The caller must keep it alive. */
export const listen = (hook) => native(2, hook, 0, 0);
export const runMicrotasks = () => native(3, 0, 0, 0);
export const promiseState = (promise) => native(4, promise, 0, 0);
export const promiseResult = (promise) => native(5, promise, 0, 0);
export const seedRandom = (low, high) => native(6, low | 1, high | 0, 0);
export const toUtf8 = (text) => native(7, text.toWellFormed(), 0, 0);
export const fromUtf8 = (bytes) => (bytes.length ? native(8, bytes.buffer, bytes.byteOffset | 0, bytes.length | 0) : "");
/** Ends the job at once, without running any `catch`, `finally` or microtask. The hook then gets one more event. */
export const abandon = () => native(9, 0, 0, 0);

/** Replaces the environment that `std.getenv` reads. */
export function setEnviron(variables) {
  const entries = Object.entries(variables).map(([name, value]) => `${name}=${value}\0`);
  native(10, entries.join(""), entries.length, 0);
}
