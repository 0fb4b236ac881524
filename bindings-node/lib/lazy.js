"use strict";
// Refuses work that would run only after its lock has been released, when someone reads its result.

const { InvalidArgumentError } = require("./errors.js");

/** @type {(value: unknown) => boolean} */
const isFunction = (value) => typeof value === "function";

/**
 * Goes by shape, so that compiled generators and other libraries' streams count too.
 * @param {any} result
 * @returns {string | undefined} what kind of lazy value it is, if it is one
 */
function lazyKind(result) {
  if (typeof result !== "object" || result === null) return undefined;
  if (isFunction(result.pipe) && isFunction(result.listenerCount)) {
    // A plain writable does no work of its own, and Express's `res.json()` returns one. `pipe` listens for "unpipe".
    const piped = !result.writableEnded && result.listenerCount("unpipe") > 0;
    return result.readable || piped ? "a stream" : undefined;
  }
  if (isFunction(result.getReader)) return "a stream";
  if (isFunction(result[Symbol.asyncIterator])) return "an async iterable";
  if (isFunction(result.next) && isFunction(result.return)) return "a generator";
  // rxjs marks its values with a string, unless something has defined the symbol.
  const marked = result["@@observable"] ?? result[/** @type {any} */ (Symbol).observable];
  return isFunction(marked) || result[Symbol.toStringTag] === "Observable" ? "an Observable" : undefined;
}

/** @type {(kind: string, lockName: string) => Error} */
function refusal(kind, lockName) {
  const message =
    `the work under lock ${JSON.stringify(lockName)} gives ${kind}, which would run after the release. ` +
    "Consume it inside the work, or return it inside an object if it needs no lock.";
  return new InvalidArgumentError(message, { lockName });
}

/** @type {(work: any, lockName: string) => void} a generator function shows what it is before any lock is taken */
function refuseLazyWork(work, lockName) {
  if (work[Symbol.toStringTag]?.endsWith("GeneratorFunction")) throw refusal("a generator", lockName);
}

/** @type {(result: unknown, lockName: string) => void} */
function refuseLazyResult(result, lockName) {
  const kind = lazyKind(result);
  if (kind) throw refusal(kind, lockName);
}

module.exports = { refuseLazyResult, refuseLazyWork };
