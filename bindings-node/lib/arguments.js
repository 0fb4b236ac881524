"use strict";
// Checks the types of arguments, as a compiler would. Their values are the engine's to judge.

const { InvalidArgumentError } = require("./errors.js");

/** @typedef {{ expected: string, accepts: (value: any) => boolean }} Type */
/** @typedef {Map<string, Type>} Shape */

/** @type {(expected: string, accepts: Type["accepts"]) => Type} */
const type = (expected, accepts) => ({ expected, accepts });

// A lone surrogate has no UTF-8 form, so two different names would become one.
const TEXT = type("a well-formed string", (value) => typeof value === "string" && value.isWellFormed());
const NUMBER = type("a number", (value) => typeof value === "number");
const FLAG = type("true or false", (value) => typeof value === "boolean");
const FUNCTION = type("a function", (value) => typeof value === "function");
const OBJECT = type("an object", (value) => typeof value === "object" && value !== null);
const OUTCOME = type('"succeeded" or "failed"', (value) => value === "succeeded" || value === "failed");
// These three go by shape, since a test runner's sandbox has classes of its own.
const TIME = type("a Date or a number", (value) => typeof value === "number" || typeof value?.getTime === "function");
const PEM = type(
  "a path, PEM text or a Buffer",
  (value) => TEXT.accepts(value) || value?.[Symbol.toStringTag] === "Uint8Array",
);
const SIGNAL = type("an AbortSignal", (value) => typeof value?.addEventListener === "function" && "aborted" in value);

/** @type {(...parts: Record<string, Type>[]) => Shape} */
const shape = (...parts) => new Map(parts.flatMap(Object.entries));

const credentials = { username: TEXT, password: TEXT };
const lock = {
  ttlMs: NUMBER,
  waitMs: NUMBER,
  attempts: NUMBER,
  retryDelayMs: NUMBER,
  renew: FLAG,
  maxHoldMs: NUMBER,
  minHoldMs: NUMBER,
  token: TEXT,
  awaitRelease: FLAG,
  signal: SIGNAL,
};

const shapes = {
  client: shape(credentials, {
    prefix: TEXT,
    timeoutMs: NUMBER,
    sentinelUsername: TEXT,
    sentinelPassword: TEXT,
    tlsCa: PEM,
    tlsCert: PEM,
    tlsKey: PEM,
    replicas: NUMBER,
    warnings: FLAG,
  }),
  credentials: shape(credentials),
  lock: shape(lock),
  job: shape({ cron: TEXT, everyMs: NUMBER, tick: TIME, delayMs: NUMBER, zone: TEXT, maxLateMs: NUMBER }, lock),
  revoke: shape({ now: FLAG }),
};

/**
 * The message shows the value's type and never the value, which may be a password.
 * @param {string} what
 * @param {unknown} value
 * @param {Type} type
 * @param {string} [lockName]
 */
function check(what, value, { expected, accepts }, lockName) {
  if (accepts(value)) return;
  const found = value === null ? "null" : typeof value;
  throw new InvalidArgumentError(`${what} must be ${expected} (got ${found})`, { lockName });
}

/**
 * Refuses unknown options too: `ttl` for `ttlMs` would otherwise mean the default, silently.
 * @param {Record<string, any>} options
 * @param {Shape} shape
 * @param {string} [lockName]
 */
function checkOptions(options, shape, lockName) {
  check("options", options, OBJECT, lockName);
  for (const key in options) {
    const value = options[key];
    if (value === undefined) continue;
    const type = shape.get(key);
    if (type) {
      check(key, value, type, lockName);
    } else if (Object.hasOwn(options, key)) {
      const hint = shape.has(`${key}Ms`) ? `use ${key}Ms` : `the options are ${[...shape.keys()].join(", ")}`;
      throw new InvalidArgumentError(`unknown option ${JSON.stringify(key)}; ${hint}`, { lockName });
    }
  }
}

module.exports = { FUNCTION, NUMBER, OUTCOME, TEXT, check, checkOptions, shapes };
