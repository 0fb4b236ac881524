"use strict";
// Living on Node's event loop: context, callbacks, warnings and garbage collection.

const assert = require("node:assert/strict");
const { AsyncLocalStorage } = require("node:async_hooks");
const diagnostics = require("node:diagnostics_channel");
const { describe, test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const onelock = require("onelock");
const { block, eventually, loss, ownRedis, queued, run, sharedRedis } = require("./support.js");

const { currentLease } = onelock;

describe("the event loop", () => {
  const redis = sharedRedis();

  test("a_lease_holds_while_the_loop_is_blocked_for_three_ttls", async (t) => {
    const { locks, other } = redis.pair(t);
    await locks.withLock("a", { ttlMs: 1000 }, async (lease) => {
      block(3000);
      lease.check();
      assert.equal(await other.tryAcquire("a"), null);
    });
  });

  test("six_waiters_on_a_blocked_loop_hold_others_up_only_once", async (t) => {
    const program = async ({ Client }, url, prefix) => {
      const locks = new Client(url, { prefix, warnings: false });
      const waits = Array.from({ length: 6 }, () => locks.withLock("a", { waitMs: Infinity }, (lease) => lease.held));
      while ((await locks.inspect("a")).waiters < 6) await require("node:timers/promises").setTimeout(5);
      console.log("blocked");
      require("node:fs").readFileSync(0);
      console.log(`${await Promise.all(waits)}`);
    };
    const { locks, other, prefix } = redis.pair(t);
    const holder = await locks.acquire("a");
    const script = run(t, program, redis.url, prefix);
    await script.line();
    // Each of the six could keep its turn for 5 s.
    const behind = other.withLock("a", { waitMs: 15_000 }, () => "granted");
    await queued(locks, "a", 7);
    await holder.release();
    assert.equal(await behind, "granted");
    script.process.stdin.end();
    assert.deepEqual(await script.rest(), [`${Array(6).fill(true)}`]);
  });

  test("a_loss_shows_without_a_turn_of_the_loop", async (t) => {
    const lease = await redis.pair(t).locks.acquire("a", { ttlMs: 500, renew: false });
    block(500);
    assert.deepEqual([lease.held, lease.remainingMs, lease.signal.aborted], [false, 0, true]);
  });

  test("with_redis_frozen_the_signal_aborts_and_nothing_goes_unhandled", async (t) => {
    const redis = await ownRedis(t);
    const program = async ({ Client }, url) => {
      const work = (lease) => {
        console.log("held");
        return require("node:timers/promises").setTimeout(60_000, null, { signal: lease.signal });
      };
      const locks = new Client(url, { warnings: false, timeoutMs: 1000 });
      await locks.withLock("a", { ttlMs: 1000 }, work).catch(({ cause }) => console.log(cause.code, cause.reason));
    };
    const script = run(t, program, redis.url);
    await script.line();
    await redis.ask("freeze");
    assert.deepEqual(await script.rest(), ["ONELOCK_LOST unreachable"]);
  });

  test("async_local_storage_is_kept_across_calls_and_in_callbacks", async (t) => {
    const { locks } = redis.pair(t);
    const storage = new AsyncLocalStorage();
    const request = async (id) => {
      const seen = [];
      const look = () => seen.push(storage.getStore());
      const stop = locks.onEvent(({ kind, name }) => kind === "lost" && name === id && look());
      await locks.withLock("shared", look);
      look();
      await locks.once(`job:${id}`, { everyMs: 1000 }, look)();
      await locks.acquire("").catch(look);
      (await locks.acquire(id, { maxHoldMs: 500 })).onLost(look);
      await eventually(() => seen.length === 6);
      stop();
      assert.deepEqual(seen, Array(6).fill(id));
    };
    await Promise.all(["a", "b", "c", "d"].map((id) => storage.run(id, request, id)));
  });

  test("current_lease_is_the_innermost_one_of_each_caller", async (t) => {
    const { locks } = redis.pair(t);
    const nest = (name) =>
      locks.withLock(name, async (outer) => {
        await locks.withLock(`${name}:inner`, async (inner) => assert.equal(await sleep(5).then(currentLease), inner));
        assert.equal(currentLease(), outer);
      });
    await Promise.all([nest("a"), nest("b")]);
    assert.equal(currentLease(), null);
  });

  test("a_block_that_fails_after_a_loss_gives_its_own_error_and_the_lease_shows_the_loss", async (t) => {
    let lease;
    const work = (lent) => {
      lease = lent;
      block(500);
      throw new RangeError("own");
    };
    await assert.rejects(redis.pair(t).locks.withLock("a", { ttlMs: 500, renew: false }, work), RangeError);
    assert.equal(lease.signal.reason.reason, "expired");
    assert.equal((await loss(lease)).reason, "expired");
  });

  test("options_may_be_inherited_or_getters", async (t) => {
    class Settings {
      get token() {
        return "mine";
      }
    }
    const { locks } = redis.pair(t);
    for (const options of [new Settings(), Object.create({ token: "mine" })]) {
      assert.equal(await locks.withLock("a", options, ({ token }) => token), "mine");
    }
  });

  test("leases_and_clients_are_disposable", async (t) => {
    const { locks, prefix } = redis.pair(t);
    await (await locks.acquire("a"))[Symbol.asyncDispose]();
    assert.deepEqual(await redis.leftovers(prefix), []);
    await locks[Symbol.asyncDispose]();
    await assert.rejects(locks.acquire("a"), onelock.ClosedError);
  });

  test("thousands_of_replies_in_one_turn_reach_their_own_callers", async (t) => {
    const { locks } = redis.pair(t);
    const tokens = Array.from({ length: 5000 }, (_, at) => `${at}`);
    const leases = await Promise.all(tokens.map((token) => locks.acquire(token, { token })));
    assert.deepEqual(
      leases.map((lease) => lease.token),
      tokens,
    );
    const waits = Promise.allSettled(tokens.map((name) => locks.acquire(name)));
    await eventually(() => locks.stats().waiting === tokens.length);
    await locks.close();
    assert.deepEqual(
      (await waits).map(({ reason }) => reason.lockName),
      tokens,
    );
    await Promise.all(leases.map((lease) => lease.release()));
  });

  test("an_error_has_its_callers_stack", async (t) => {
    const { locks } = redis.pair(t);
    await locks.acquire("a");
    const shipOrder = async () => await locks.acquire("a", { waitMs: 0 });
    await assert.rejects(shipOrder, { stack: /^BusyError: .*shipOrder/s });
  });

  test("an_uncaught_error_after_a_reply_takes_its_usual_path", async (t) => {
    const program = async ({ Client }, url) => {
      process.on("uncaughtException", (error) => console.log(error.message));
      const lease = await new Client(url).acquire("uncaught");
      process.nextTick(() => require("node:assert").fail("own"));
      await lease.release();
      console.log("released");
    };
    assert.deepEqual(await run(t, program, redis.url).rest(), ["own", "released"]);
  });

  test("a_loss_is_a_warning_and_a_failing_callback_harms_nothing_else", async (t) => {
    const program = async ({ Client }, url) => {
      const locks = new Client(url, { prefix: "warn:" });
      const kept = await locks.acquire("kept", { ttlMs: 1000 });
      const lost = await locks.acquire("lost", { maxHoldMs: 500 });
      lost.onLost(() => require("node:assert").fail("thrown"));
      lost.onLost(() => Promise.reject(new Error("rejected")));
      lost.onLost(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500));
      lost.onLost(() => console.log("told"));
      await require("node:timers/promises").setTimeout(1000);
      await kept.release();
      console.log(lost.held);
    };
    const script = run(t, program, redis.url);
    assert.deepEqual([await script.line(), await script.line(), await script.ended], ["told", "false", 0]);
    for (const text of [/\[ONELOCK_LOST\] OnelockWarning: .*"lost"/, /thrown/, /rejected/])
      assert.match(script.stderr, text);
  });

  test("garbage_collection_warns_and_never_releases", async (t) => {
    const program = async ({ Client }, url) => {
      const locks = new Client(url, { prefix: "gc:" });
      const collecting = setInterval(globalThis.gc, 10);
      const collections = () => require("node:timers/promises").setTimeout(200);
      // The next lease takes this one's slot, and must not suffer when this one is collected.
      await locks.withLock("released", collections);
      const kept = await locks.acquire("kept");
      await collections();
      await locks.acquire("dropped", { token: "mine" }).then((lease) => lease.signal);
      const [{ code, message }] = await require("node:events").once(process, "warning");
      clearInterval(collecting);
      await kept.release();
      console.log(code, message.includes('"dropped"'), await locks.isHeld("dropped", "mine"));
    };
    const script = run(t, program, redis.url);
    assert.deepEqual([await script.line(), await script.ended], ["ONELOCK_LEAKED true true", 0]);
    assert.equal(await redis.cmd("GET", "gc:dropped"), null);
  });

  test("the_diagnostics_channel_and_listeners_get_events_while_subscribed", async (t) => {
    const { locks } = redis.pair(t);
    const [published, heard] = [[], []];
    const subscriber = ({ kind, name }) => name?.startsWith("seen") && published.push(`${kind} ${name}`);
    await locks.withLock("seen by nobody", () => {});
    diagnostics.subscribe("onelock", subscriber);
    await locks.withLock("seen 1", () => {});
    await eventually(() => published.length === 2);
    diagnostics.unsubscribe("onelock", subscriber);
    locks.onEvent(() => heard.push("removed"))();
    locks.onEvent(({ kind, name }) => heard.push(`${kind} ${name}`));
    await locks.withLock("seen 2", () => {});
    await eventually(() => heard.length === 2);
    assert.deepEqual(
      [...published, ...heard],
      ["acquired seen 1", "released seen 1", "acquired seen 2", "released seen 2"],
    );
  });

  test("import_and_require_give_the_same_objects", async () => {
    const { default: whole, ...named } = await import("onelock");
    assert.equal(whole, onelock);
    assert.deepEqual(named, onelock);
  });
});
