"use strict";
// The error classes, and the one place where the engine's failures become them.

/** @import { LossReason } from "./index.js" */
/** @import { Failure } from "./native.js" */

class OnelockError extends Error {
  /**
   * @param {string} message
   * @param {{ lockName?: string }} [details]
   */
  constructor(message, details) {
    super(message);
    this.lockName = details?.lockName;
  }

  get name() {
    return this.constructor.name;
  }

  // Loggers and test runners assign to an error's name.
  set name(value) {
    Object.defineProperty(this, "name", { value, writable: true, configurable: true });
  }
}

class BusyError extends OnelockError {
  code = "ONELOCK_BUSY";
}

class LostError extends OnelockError {
  code = "ONELOCK_LOST";

  /**
   * @param {string} message
   * @param {{ lockName?: string, reason?: LossReason }} [details]
   */
  constructor(message, details) {
    super(message, details);
    this.reason = details?.reason;
  }
}

class UnavailableError extends OnelockError {
  code = "ONELOCK_UNAVAILABLE";
}

class RejectedError extends OnelockError {
  code = "ONELOCK_REJECTED";
}

class InvalidArgumentError extends OnelockError {
  code = "ONELOCK_INVALID_ARGUMENT";
}

class ClosedError extends OnelockError {
  code = "ONELOCK_CLOSED";
}

const classes = { BusyError, LostError, UnavailableError, RejectedError, InvalidArgumentError, ClosedError };

/** @param {Failure} failure */
const toError = (failure) => new classes[failure.failure](failure.message, failure);

/**
 * Throws if `reply` is a failure. Called after the `await`, it gives the error a stack that shows the user's code.
 * @template T
 * @param {T | Failure} reply
 * @returns {T}
 */
function unwrap(reply) {
  if (/** @type {Failure | undefined} */ (reply)?.failure) throw toError(/** @type {Failure} */ (reply));
  return /** @type {T} */ (reply);
}

module.exports = { OnelockError, InvalidArgumentError, LostError, classes, toError, unwrap };
