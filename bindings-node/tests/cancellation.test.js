"use strict";
// AbortSignal at every point of an acquire.

const assert = require("node:assert/strict");
const { getEventListeners } = require("node:events");
const { describe, test } = require("node:test");
const { setImmediate: nextTurn } = require("node:timers/promises");
const { promiseHooks } = require("node:v8");
const { LONG, eventually, ownRedis, queued, sharedRedis } = require("./support.js");

/** Whole numbers below a limit, the same on every run. */
function seeded(seed) {
  return (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
}

describe("cancellation", () => {
  const redis = sharedRedis();

  async function nothingIsLeft(locks, prefix) {
    // Sooner than the ttl, so that an expiry cannot pass for a clean-up.
    await eventually(async () => (await redis.leftovers(prefix)).length === 0, 15_000);
    await eventually(() => locks.stats().held + locks.stats().waiting === 0);
  }

  test("an_aborted_signal_sends_nothing", async (t) => {
    const redis = await ownRedis(t);
    const [locks, signal] = [redis.client(t), AbortSignal.abort()];
    await assert.rejects(locks.withLock("a", { signal }, assert.fail), { name: "AbortError" });
    await assert.rejects(locks.once("a", { everyMs: 1000, signal }, assert.fail)(), { name: "AbortError" });
    assert.deepEqual(await redis.ask("keys"), []);
  });

  test("an_abort_after_the_grant_leaves_the_lease_alone", async (t) => {
    const { locks } = redis.pair(t);
    const controller = new AbortController();
    const lease = await locks.acquire("a", { signal: controller.signal });
    assert.deepEqual(getEventListeners(controller.signal, "abort"), []);
    controller.abort();
    assert.ok(await locks.isHeld("a", lease.token));
    await lease.release();
  });

  test("one_signal_cancels_many_waits_through_one_listener", async (t) => {
    const { locks, prefix } = redis.pair(t);
    const holder = await locks.acquire("a");
    const controller = new AbortController();
    const waits = Array.from({ length: 50 }, () => locks.acquire("a", { signal: controller.signal }));
    await queued(locks, "a", 50);
    assert.equal(getEventListeners(controller.signal, "abort").length, 1);
    controller.abort("why");
    assert.deepEqual(await Promise.allSettled(waits), Array(50).fill({ status: "rejected", reason: "why" }));
    await holder.release();
    await nothingIsLeft(locks, prefix);
  });

  /** A signal that aborts after the engine has handed over a grant, and before the caller has resumed. */
  function crossingTheGrant(t, locks) {
    const controller = new AbortController();
    t.after(promiseHooks.onSettled(() => locks.stats().acquired > 0 && controller.abort()));
    return controller.signal;
  }

  test("a_grant_that_crosses_an_abort_is_released", async (t) => {
    const { locks, prefix } = redis.pair(t);
    await assert.rejects(locks.acquire("a", { signal: crossingTheGrant(t, locks) }), { name: "AbortError" });
    await nothingIsLeft(locks, prefix);
  });

  test("a_claim_that_crosses_an_abort_is_left_for_another_server", async (t) => {
    const { locks, other } = redis.pair(t);
    const tick = Date.now();
    await assert.rejects(locks.claimTick("a", { tick, signal: crossingTheGrant(t, locks) }), { name: "AbortError" });
    await eventually(() => other.claimTick("a", { tick }), 10_000);
  });

  test("thousands_of_acquires_cancelled_at_random_moments_leave_nothing", async (t) => {
    const { locks, prefix } = redis.pair(t);
    const random = seeded(1);
    let [cancelled, granted] = [0, 0];
    const moments = [
      (abort) => abort(),
      (abort) => queueMicrotask(abort),
      (abort) => setImmediate(abort),
      (abort) => setImmediate(() => setImmediate(abort)),
      (abort) => setTimeout(abort, random(5)),
    ];
    const caller = async () => {
      while (cancelled < (LONG ? 10_000 : 2000)) {
        const controller = new AbortController();
        const name = random(2) ? `shared:${random(4)}` : `own:${random(1e9)}`;
        const attempt = locks.withLock(name, { signal: controller.signal }, () => granted++);
        moments[random(moments.length)](() => controller.abort("cancelled"));
        await attempt.catch((reason) => (reason === "cancelled" ? cancelled++ : Promise.reject(reason)));
        if (random(4) === 0) await nextTurn();
      }
    };
    await Promise.all(Array.from({ length: 16 }, caller));
    assert.ok(granted > 0);
    await nothingIsLeft(locks, prefix);
  });
});
