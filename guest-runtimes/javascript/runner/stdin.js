// `process.stdin` and `readline`. Both read only once the program asks.

import * as std from "qjs:std";
import { EventEmitter } from "./events.js";
import { fs } from "./fs.js";
import { schedule } from "./loop.js";

export class Stdin extends EventEmitter {
  fd = 0;
  #encoding;
  #flowing = false;

  setEncoding(encoding) {
    this.#encoding = encoding;
    return this;
  }

  resume() {
    return this;
  }

  on(event, listener) {
    if (event === "data" && !this.#flowing) {
      this.#flowing = true;
      schedule(() => {
        for (const data of this.#all()) this.emit("data", data);
        this.emit("end");
        this.emit("close");
      }, 0, false);
    }
    return super.on(event, listener);
  }

  #all() {
    return [fs.readFileSync(0, this.#encoding)].filter((data) => data.length);
  }

  async *[Symbol.asyncIterator]() {
    yield* this.#all();
  }
}

function readLine() {
  const line = std.in.getline();
  return line?.endsWith("\r") ? line.slice(0, -1) : line;
}

class Interface extends EventEmitter {
  #output;
  #questions = [];
  #open = true;
  #iterated = false;

  constructor(options) {
    super();
    if (!((options?.input ?? options) instanceof Stdin)) {
      throw new TypeError("readline reads only process.stdin; use fs.readFileSync for a file");
    }
    this.#output = options.output;
    schedule(() => this.#pump(), 0, false);
  }

  #pump() {
    while (this.#open && !this.#iterated) {
      const [line, asker] = [readLine(), this.#questions.shift()];
      if (line === null) return this.close();
      if (!asker) {
        this.emit("line", line);
        continue;
      }
      // Pause, so that code which awaits the answer can ask its next question before another line is read.
      schedule(() => this.#pump(), 0, false);
      return asker(line);
    }
  }

  question(prompt, callback) {
    if (!callback) return new Promise((answer) => this.question(prompt, answer));
    this.#output?.write(prompt);
    this.#questions.push(callback);
  }

  close() {
    if (!this.#open) return;
    this.#open = false;
    this.emit("close");
  }

  [Symbol.asyncIterator]() {
    this.#iterated = true;
    const next = async () => {
      const value = this.#open ? readLine() : null;
      if (value !== null) return { value, done: false };
      this.close();
      return { done: true };
    };
    return { next };
  }
}

export const readline = { createInterface: (options) => new Interface(options) };
