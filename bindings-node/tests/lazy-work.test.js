"use strict";
// Work whose result does its job only when someone reads it.

const assert = require("node:assert/strict");
const { PassThrough, Readable, Writable } = require("node:stream");
const { describe, test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { Observable } = require("rxjs");
const { sharedRedis } = require("./support.js");

const REFUSED = { code: "ONELOCK_INVALID_ARGUMENT", lockName: "a", message: /would run after the release/ };
const sink = () => new Writable({ write: (_chunk, _encoding, done) => done() });

function* rows() {
  yield "row";
}

async function* pages() {
  yield "page";
}

describe("lazy work", { concurrency: true }, () => {
  const redis = sharedRedis();

  for (const [kind, work] of Object.entries({
    a_generator: () => rows(),
    an_async_generator: () => pages(),
    an_async_iterable: () => ({ [Symbol.asyncIterator]: pages }),
    an_rxjs_observable: () => new Observable(assert.fail),
    a_promise_of_an_observable: async () => new Observable(assert.fail),
    a_readable_stream: () => Readable.from(rows()),
    a_pipe_in_progress: () => new PassThrough().pipe(sink()),
    a_web_stream: () => new ReadableStream(),
  })) {
    test(`work_that_gives_${kind}_is_refused_and_is_no_success`, async (t) => {
      const { locks } = redis.pair(t);
      await assert.rejects(locks.withLock("a", work), REFUSED);
      await assert.rejects(locks.once("a", { everyMs: 60_000 }, work)(), REFUSED);
      const { holder, lastRun } = await locks.inspect("a");
      assert.deepEqual([holder, lastRun.outcome], [null, "failed"]);
    });
  }

  test("a_generator_function_is_refused_before_any_lock_is_taken", async (t) => {
    const { locks } = redis.pair(t);
    for (const work of [rows, pages, pages.bind(null)]) {
      await assert.rejects(locks.withLock("a", work), REFUSED);
      assert.throws(() => locks.once("a", { everyMs: 60_000 }, work), REFUSED);
    }
    assert.equal(locks.stats().acquired, 0);
  });

  test("a_lock_lasts_until_a_lazy_thenable_settles", async (t) => {
    const { locks, other } = redis.pair(t);
    const query = { then: (resolve) => sleep(50).then(() => resolve(other.inspect("a"))) };
    assert.notEqual((await locks.withLock("a", () => query)).holder, null);
    assert.notEqual((await locks.once("a", { everyMs: 1000 }, () => query)()).holder, null);
  });

  test("results_that_do_no_work_later_are_passed_on", async (t) => {
    const { locks } = redis.pair(t);
    const drained = Readable.from(rows());
    await drained.toArray();
    const data = [null, "text", [1], new Map(), new Set().values(), Buffer.alloc(1), { subscribe() {} }];
    for (const result of [...data, drained, sink(), sink().end(), { wrapped: rows() }]) {
      assert.equal(await locks.withLock("a", () => result), result);
    }
  });
});
