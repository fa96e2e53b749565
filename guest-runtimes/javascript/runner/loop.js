// The event loop: microtasks, timers, and rejections that nothing handled.

import { sleep } from "qjs:os";
import { runMicrotasks } from "./native.js";

const now = performance.now.bind(performance);
/** The timers, as a binary heap that is ordered by due time and then by the order of scheduling. */
const queue = [];
/** The timers that have not been cleared, by id. */
const live = new Map();
const rejections = new Map();
let made = 0;
/** The loop's time. It stands still during a callback, so that timers fire in the order of their delays. */
let time = 0;

const before = (a, b) => a.at < b.at || (a.at === b.at && a.age < b.age);

function push(timer) {
  timer.at = time + timer.delay;
  timer.earliest = now() + timer.delay;
  timer.age = ++made;
  let at = queue.length;
  while (at > 0) {
    const parent = (at - 1) >> 1;
    if (!before(timer, queue[parent])) break;
    queue[at] = queue[parent];
    at = parent;
  }
  queue[at] = timer;
}

function pop() {
  const first = queue[0];
  const last = queue.pop();
  let at = 0;
  for (let child = 1; child < queue.length; at = child, child = 2 * at + 1) {
    if (child + 1 < queue.length && before(queue[child + 1], queue[child])) child++;
    if (!before(queue[child], last)) break;
    queue[at] = queue[child];
  }
  if (queue.length) queue[at] = last;
  return first;
}

export function schedule(callback, delay, repeats, args = []) {
  if (typeof callback !== "function") throw new TypeError("the callback must be a function");
  // A missing or invalid delay becomes 0 ms for a timeout, and 1 ms for an interval.
  const timer = { id: made + 1, callback, args, repeats, delay: delay > 0 && delay < 2 ** 31 ? +delay : +repeats };
  live.set(timer.id, timer);
  push(timer);
  return timer.id;
}

export const cancel = (id) => void live.delete(id);
export const delay = (milliseconds, value) => new Promise((wake) => schedule(wake, milliseconds, false, [value]));

export function noteRejection(promise, reason, handled) {
  if (handled) rejections.delete(promise);
  else rejections.set(promise, reason);
}

/** Waits for something other than a timer, and returns whether there was anything to wait for. */
let waitForOthers = () => false;
export const whenIdle = (wait) => void (waitForOthers = wait);

/** Runs until nothing is left to do. Throws a callback's exception, or the reason of an unhandled rejection. */
export function run() {
  for (;;) {
    runMicrotasks();
    for (const reason of rejections.values()) throw reason;
    // A tool's reply takes no time on the guest's clock, so it comes before any timer.
    if (waitForOthers()) continue;
    if (!live.size) return;
    const timer = pop();
    if (!live.has(timer.id)) continue;
    if (timer.earliest > now()) sleep(Math.ceil(timer.earliest - now()));
    // A chain of callbacks without delay must not keep a timer waiting for ever.
    time = timer.delay ? timer.at : timer.at + (now() >= queue[0]?.earliest ? 1 : 0);
    if (timer.repeats) push(timer);
    else live.delete(timer.id);
    // The comma keeps the timer from becoming the callback's `this`.
    (0, timer.callback)(...timer.args);
  }
}

/** Drops what a failed job left waiting, which would otherwise run in a session's next turn. */
export function clear() {
  queue.length = 0;
  live.clear();
  rejections.clear();
}

export const timers = {
  setTimeout: (callback, milliseconds, ...args) => schedule(callback, milliseconds, false, args),
  setInterval: (callback, milliseconds, ...args) => schedule(callback, milliseconds, true, args),
  setImmediate: (callback, ...args) => schedule(callback, 0, false, args),
  clearTimeout: cancel,
  clearInterval: cancel,
  clearImmediate: cancel,
};
