"use strict";
// The behaviour suite that every language shares: taking, keeping and losing a lock.

const assert = require("node:assert/strict");
const { describe, test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { BusyError, ClosedError, Lease, LostError } = require("onelock");
const { eventually, loss, queued, sharedRedis } = require("./support.js");

describe("locks", { concurrency: true }, () => {
  const redis = sharedRedis(process.env.ONELOCK_DEPLOYMENT);

  test("a_lock_is_a_string_at_prefix_plus_name", async (t) => {
    const { locks, prefix } = redis.pair(t);
    const lease = await locks.acquire("заказ:{42}", { ttlMs: 20_000 });
    assert.ok(lease instanceof Lease);
    assert.deepEqual([lease.name, lease.held, lease.tick], ["заказ:{42}", true, null]);
    assert.equal(await redis.cmd("GET", `${prefix}заказ:{42}`), lease.token);
    for (const ms of [await redis.cmd("PTTL", `${prefix}заказ:{42}`), lease.remainingMs]) {
      assert.ok(ms > 10_000 && ms <= 20_000, `${ms} ms`);
    }
    await lease.release();
    assert.deepEqual(await redis.leftovers(prefix), []);
  });

  test("a_held_lock_keeps_others_out", async (t) => {
    const { locks, other } = redis.pair(t);
    const lease = await locks.tryAcquire("a");
    assert.equal(await other.tryAcquire("a"), null);
    assert.equal(await locks.tryAcquire("a"), null);
    await lease.release();
    assert.ok(await other.tryAcquire("a"));
  });

  test("a_waiter_gets_the_lock_on_release", async (t) => {
    const { locks, other } = redis.pair(t);
    const first = await locks.acquire("a");
    const waiter = other.acquire("a", { waitMs: Infinity });
    await queued(locks, "a", 1);
    await first.release();
    assert.ok((await waiter).held);
  });

  test("a_wait_that_runs_out_is_busy", async (t) => {
    const { locks, other } = redis.pair(t);
    await locks.acquire("a");
    const start = performance.now();
    await assert.rejects(other.acquire("a", { waitMs: 200 }), {
      name: "BusyError",
      code: "ONELOCK_BUSY",
      lockName: "a",
    });
    assert.ok(performance.now() - start >= 200);
    await assert.rejects(other.acquire("a", { waitMs: 0 }), BusyError);
  });

  test("attempts_retry_a_fixed_number_of_times", async (t) => {
    const { locks, other } = redis.pair(t);
    await locks.acquire("a");
    const start = performance.now();
    await assert.rejects(other.acquire("a", { attempts: 3, retryDelayMs: 100 }), BusyError);
    assert.ok(performance.now() - start >= 200);
    await locks.acquire("b", { ttlMs: 500, renew: false });
    assert.ok((await other.acquire("b", { attempts: 200, retryDelayMs: 50 })).held);
  });

  test("a_scoped_block_releases_on_success_and_on_error", async (t) => {
    const { locks, prefix } = redis.pair(t);
    const stored = await locks.withLock("a", async (lease) => (await redis.cmd("GET", `${prefix}a`)) === lease.token);
    assert.equal(stored, true);
    assert.deepEqual(await redis.leftovers(prefix), []);
    for (const fail of [() => assert.fail(new RangeError("own")), () => Promise.reject(new RangeError("own"))]) {
      await assert.rejects(locks.withLock("a", {}, fail), RangeError);
      assert.deepEqual(await redis.leftovers(prefix), []);
    }
  });

  test("leaving_a_block_after_a_loss_is_lost", async (t) => {
    const { locks, prefix } = redis.pair(t);
    const lose = () => redis.cmd("DEL", `${prefix}a`);
    await assert.rejects(locks.withLock("a", lose), { code: "ONELOCK_LOST", reason: "gone", lockName: "a" });
    const loseAndFail = () => lose().then(() => Promise.reject(new RangeError("own")));
    await assert.rejects(locks.withLock("a", loseAndFail), RangeError);
  });

  test("a_second_release_does_nothing", async (t) => {
    const { locks } = redis.pair(t);
    const first = await locks.acquire("a");
    await Promise.all([first.release(), first.release()]);
    const second = await locks.acquire("a");
    await first.release();
    assert.deepEqual([first.held, first.remainingMs, first.signal.aborted], [false, 0, false]);
    assert.throws(() => first.check(), { name: "LostError", reason: "released" });
    await assert.rejects(first.extend(1000), LostError);
    assert.ok(second.held && (await locks.isHeld("a", second.token)));
  });

  test("renewal_outlasts_the_ttl", async (t) => {
    const { locks, other } = redis.pair(t);
    await locks.withLock("a", { ttlMs: 2500 }, async () => {
      await sleep(4000);
      assert.equal(await other.tryAcquire("a"), null);
    });
  });

  test("without_renewal_the_lease_expires", async (t) => {
    const { locks, other } = redis.pair(t);
    const lease = await locks.acquire("a", { ttlMs: 500, renew: false });
    await other.acquire("a");
    assert.equal(lease.held, false);
    await assert.rejects(lease.release(), { name: "LostError", reason: "expired" });
    assert.equal(lease.signal.reason.reason, "expired");
  });

  test("max_hold_ends_the_lease", async (t) => {
    const { locks, other } = redis.pair(t);
    const lease = await locks.acquire("a", { maxHoldMs: 500 });
    assert.equal((await loss(lease)).reason, "max_hold");
    assert.ok(await other.acquire("a", { waitMs: 10_000 }));
  });

  test("min_hold_keeps_the_lock_after_release", async (t) => {
    const { locks, other } = redis.pair(t);
    const start = performance.now();
    await locks.withLock("a", { minHoldMs: 1000 }, () => {});
    await other.acquire("a", { waitMs: 10_000 });
    assert.ok(performance.now() - start >= 990);
  });

  test("extend_never_shortens", async (t) => {
    const { locks, prefix } = redis.pair(t);
    const lease = await locks.acquire("a", { ttlMs: 10_000, renew: false });
    await lease.extend(60_000);
    await lease.extend(100);
    assert.ok((await redis.cmd("PTTL", `${prefix}a`)) > 40_000 && lease.remainingMs > 40_000);
  });

  test("by_token_calls_work_from_another_client", async (t) => {
    const { locks, other, prefix } = redis.pair(t);
    const byToken = async (token) => [await other.isHeld("a", token), await other.extend("a", token, 90_000)];
    await locks.acquire("a", { token: "request-7", renew: false });
    assert.deepEqual([...(await byToken("wrong")), await other.release("a", "wrong")], [false, false, false]);
    assert.deepEqual(await byToken("request-7"), [true, true]);
    assert.ok((await redis.cmd("PTTL", `${prefix}a`)) > 60_000);
    assert.equal(await other.release("a", "request-7"), true);
    assert.deepEqual(await redis.leftovers(prefix), []);
  });

  test("a_by_token_release_ends_the_local_lease_quietly", async (t) => {
    const { locks } = redis.pair(t);
    const lease = await locks.acquire("a");
    const { signal } = lease;
    assert.equal(await locks.release("a", lease.token), true);
    assert.equal(lease.held, false);
    await lease.release();
    assert.deepEqual([signal.aborted, locks.stats().lost], [false, 0]);
  });

  test("a_shared_token_does_not_share_the_lock", async (t) => {
    const { locks, other } = redis.pair(t);
    assert.equal((await locks.acquire("a", { token: "same" })).token, "same");
    assert.equal(await other.tryAcquire("a", { token: "same" }), null);
  });

  test("a_stale_release_spares_the_next_holder", async (t) => {
    const { locks, other, prefix } = redis.pair(t);
    const stale = await locks.acquire("a", { token: "same" });
    await redis.cmd("DEL", `${prefix}a`);
    const next = await other.acquire("a", { token: "same" });
    await assert.rejects(stale.release(), LostError);
    assert.equal(await redis.cmd("GET", `${prefix}a`), "same");
    await next.release();
  });

  test("a_plain_set_nx_lock_excludes_and_is_excluded", async (t) => {
    const { locks, prefix } = redis.pair(t);
    const setNx = () => redis.cmd("SET", `${prefix}a`, "theirs", "NX", "PX", 30_000);
    assert.equal(await setNx(), "OK");
    assert.equal(await locks.tryAcquire("a"), null);
    await redis.cmd("DEL", `${prefix}a`);
    await locks.acquire("a");
    assert.equal(await setNx(), null);
  });

  test("fences_grow", async (t) => {
    const { locks, other } = redis.pair(t);
    let last = 0;
    for (const client of [locks, other, locks, locks, other]) {
      const fence = await client.withLock("a", (lease) => lease.fence);
      assert.ok(Number.isSafeInteger(fence) && fence > last, `${fence} after ${last}`);
      last = fence;
    }
  });

  test("the_holder_is_told_of_a_deleted_key", async (t) => {
    const { locks, prefix } = redis.pair(t);
    const lease = await locks.acquire("a", { ttlMs: 3000 });
    const { signal } = lease;
    await redis.cmd("DEL", `${prefix}a`);
    await eventually(() => signal.aborted);
    assert.ok(signal.reason instanceof LostError);
    assert.equal((await loss(lease)).reason, "gone");
    assert.throws(() => lease.check(), { name: "LostError", reason: "gone" });
  });

  test("waiters_are_served_in_order", async (t) => {
    const { locks, other } = redis.pair(t);
    const first = await locks.acquire("a");
    const [served, waiters] = [[], []];
    for (let place = 1; place <= 6; place++) {
      waiters.push((place % 2 ? other : locks).withLock("a", () => served.push(place)));
      await queued(locks, "a", place);
    }
    await first.release();
    await Promise.all([...waiters, locks.withLock("a", () => served.push("again"))]);
    assert.deepEqual(served, [1, 2, 3, 4, 5, 6, "again"]);
  });

  test("a_cancelled_acquire_leaves_nothing", async (t) => {
    const { locks, other, prefix } = redis.pair(t);
    const holder = await locks.acquire("a");
    const controller = new AbortController();
    const waiter = other.acquire("a", { signal: controller.signal });
    await queued(locks, "a", 1);
    controller.abort(new RangeError("own"));
    await assert.rejects(waiter, RangeError);
    await queued(locks, "a", 0);
    await holder.release();
    assert.deepEqual(await redis.leftovers(prefix), []);
  });

  test("close_ends_waits_and_keeps_leases", async (t) => {
    const { locks, other } = redis.pair(t);
    const lease = await locks.acquire("a", { ttlMs: 1500 });
    const waiter = assert.rejects(locks.acquire("a"), ClosedError);
    await queued(other, "a", 1);
    await locks.close();
    await waiter;
    await assert.rejects(locks.tryAcquire("b"), { code: "ONELOCK_CLOSED" });
    await sleep(2000);
    assert.equal(await other.tryAcquire("a"), null);
    await lease.release();
    assert.ok(await other.tryAcquire("a"));
  });
});
