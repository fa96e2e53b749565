// The common part of Node's `EventEmitter`.

export class EventEmitter {
  static EventEmitter = EventEmitter;
  #listeners = new Map();

  on(event, listener) {
    this.#listeners.set(event, [...this.listeners(event), listener]);
    return this;
  }

  once(event, listener) {
    const once = (...args) => {
      this.off(event, once);
      return listener.apply(this, args);
    };
    return this.on(event, Object.assign(once, { listener }));
  }

  off(event, listener) {
    this.#listeners.set(event, this.listeners(event).filter((each) => each !== listener && each.listener !== listener));
    return this;
  }

  removeListener(event, listener) {
    return this.off(event, listener);
  }

  removeAllListeners(event) {
    if (event === undefined) this.#listeners.clear();
    else this.#listeners.delete(event);
    return this;
  }

  listeners(event) {
    return this.#listeners.get(event) ?? [];
  }

  emit(event, ...args) {
    const listeners = this.listeners(event);
    if (event === "error" && !listeners.length) throw args[0];
    for (const listener of listeners) listener.apply(this, args);
    return listeners.length > 0;
  }
}
