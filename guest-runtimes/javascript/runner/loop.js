// The event loop: microtasks, timers, and rejections that nothing handled.

import { sleep } from "qjs:os";
import { runMicrotasks } from "./native.js";

const now = performance.now.bind(performance);
/** A binary heap, by time and then by age. */
const queue = [];
/** By id, the timers that have not been cleared. */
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
  for (; at > 0 && before(timer, queue[(at - 1) >> 1]); at = (at - 1) >> 1) queue[at] = queue[(at - 1) >> 1];
  queue[at] = timer;
}

function pop() {
  const [first, last] = [queue[0], queue.pop()];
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
  const timer = { id: made + 1, callback, args, repeats, delay: delay > 0 && delay < 2 ** 31 ? +delay : +repeats };
  live.set(timer.id, timer);
  push(timer);
  return timer.id;
}

export const cancel = (id) => void live.delete(id);
export const delay = (milliseconds, value) => new Promise((wake) => schedule(wake, milliseconds, false, [value]));

export function noteRejection(promise, reason, handled) {
  handled ? rejections.delete(promise) : rejections.set(promise, reason);
}

/** Runs until nothing is left to do. Throws what a callback throws, or what nothing caught. */
export function run() {
  for (;;) {
    runMicrotasks();
    for (const reason of rejections.values()) throw reason;
    if (!live.size) return;
    const timer = pop();
    if (!live.has(timer.id)) continue;
    if (timer.earliest > now()) sleep(Math.ceil(timer.earliest - now()));
    // A chain of callbacks without delay must not keep a timer waiting for ever.
    time = timer.delay ? timer.at : timer.at + (now() >= queue[0]?.earliest ? 1 : 0);
    timer.repeats ? push(timer) : live.delete(timer.id);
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
