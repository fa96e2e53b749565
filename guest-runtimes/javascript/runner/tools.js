// The host's tools, as the program sees them. `vm/calls/tools.rs` is the other end.

import { HostError } from "./functions.js";
import * as loop from "./loop.js";
import { ask } from "./native.js";
import { START_TOOL, TOOL_REPLY } from "./protocol.js";
import { decode, encode } from "./values.js";

/** For each call that is under way, by its number, the function that gets its reply. */
const waiting = new Map();
/** The functions that have been bound as globals for the current job, by name. */
const bound = new Map();

/** Waits for the oldest call, and hands its reply on. */
function takeReply() {
  const [number, reply] = ask(TOOL_REPLY);
  const deliver = waiting.get(number);
  waiting.delete(number);
  deliver(reply);
}

/** A last argument such as `{ city: "Lyon" }` gives arguments by name, if a key of it is a parameter that is left. */
function namesArguments(last, parameters, isAlone) {
  if (typeof last !== "object" || last === null || Object.getPrototypeOf(last) !== Object.prototype) return false;
  const keys = Object.keys(last);
  // A tool whose parameters are unknown, or all filled, can take an object only as names.
  return !parameters.length || (isAlone && !keys.length) || keys.some((key) => parameters.includes(key));
}

/** `items.map(tool)` passes the index and the array after each item. */
const isFromMap = (args) => args.length === 3 && Array.isArray(args[2]) && Number.isInteger(args[1]) && args[2][args[1]] === args[0];

function start({ name, parameters }, args, deliver) {
  if (isFromMap(args)) args.length = 1;
  const last = args.at(-1);
  const named = namesArguments(last, parameters.slice(args.length - 1), args.length === 1) ? Object.entries(args.pop()) : [];
  const kwargs = Object.fromEntries(named.filter(([, value]) => value !== undefined).map(([key, value]) => [key, encode(value)]));
  const call = { name, args: args.map((value) => encode(value)), kwargs };
  let number;
  while (!(number = ask(START_TOOL, call))) takeReply();
  waiting.set(number, deliver);
}

/** `site` is an error that was made at the call, whose stack says where that was. */
function resultOf(reply, site) {
  if ("value" in reply) return decode(reply.value);
  const error = "invalid" in reply ? new TypeError(reply.invalid) : new HostError(reply.error);
  throw site ? Object.defineProperty(error, "stack", { value: site.stack }) : error;
}

function functionFor(tool) {
  if (tool.style !== "plain") {
    return (...args) => {
      const site = new Error();
      return new Promise((deliver) => start(tool, args, deliver)).then((reply) => resultOf(reply, site));
    };
  }
  return (...args) => {
    let reply;
    start(tool, args, (taken) => (reply = taken));
    while (!reply) takeReply();
    return resultOf(reply);
  };
}

/** Binds each tool as a global in place of the last job's, unless a session has a variable of that name. */
export function grantTools(tools = []) {
  waiting.clear();
  for (const [name, earlier] of bound) if (globalThis[name] === earlier) delete globalThis[name];
  bound.clear();
  for (const tool of tools) {
    globalThis.HostError = HostError;
    bound.set(tool.name, Object.defineProperty(functionFor(tool), "name", { value: tool.name }));
    globalThis[tool.name] ??= bound.get(tool.name);
  }
}

loop.whenIdle(() => waiting.size > 0 && (takeReply(), true));
