"use strict";
// What keeps a process alive, and what its end does to its locks.

const assert = require("node:assert/strict");
const { describe, test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { eventually, ownRedis, queued, run, sharedRedis } = require("./support.js");

async function holdUntilInputEnds({ Client }, url, name, ending) {
  const locks = new Client(url);
  locks.onEvent(() => {});
  (await locks.acquire(name)).onLost(() => console.log("lost"));
  console.log("held");
  await require("node:events").once(process.stdin.resume(), "end");
  console.log(Date.now());
  if (ending === "close") await locks.close();
  if (ending === "exit") process.exit();
  if (ending === "throw") throw new Error("own");
}

describe("exit", () => {
  const redis = sharedRedis();

  for (const ending of ["return", "close", "exit"]) {
    for (const frozen of [false, true]) {
      test(`a_script_that_holds_a_lock_ends_within_a_second_on_${ending}${frozen ? "_with_redis_frozen" : ""}`, async (t) => {
        const redis = await ownRedis(t);
        const script = run(t, holdUntilInputEnds, redis.url, "a", ending);
        await script.line();
        if (frozen) await redis.ask("freeze");
        script.process.stdin.end();
        const lastCode = Number(await script.line());
        assert.deepEqual(await script.rest(), []);
        assert.ok(Date.now() - lastCode < 1000, `${Date.now() - lastCode} ms`);
        if (!frozen) assert.equal(await redis.cmd("GET", "a"), null);
      });
    }
  }

  test("workers_that_hold_locks_wait_for_a_frozen_redis_only_once", async (t) => {
    const program = async (_, url, library) => {
      const { once } = require("node:events");
      const { Worker } = require("node:worker_threads");
      const holder = `
        const { parentPort, threadId, workerData: [url, library] } = require("node:worker_threads");
        new (require(library).Client)(url).acquire("worker " + threadId).then((lease) => {
          parentPort.on("message", () => lease).postMessage("held");
        });`;
      await Promise.all(
        [1, 2, 3].map(() => once(new Worker(holder, { eval: true, workerData: [url, library] }), "message")),
      );
      console.log("held");
      await once(process.stdin.resume(), "end");
      console.log(Date.now());
      process.exit();
    };
    const redis = await ownRedis(t);
    const script = run(t, program, redis.url, require.resolve("../lib/index.js"));
    assert.equal(await script.line(), "held");
    await redis.ask("freeze");
    script.process.stdin.end();
    const lastCode = Number(await script.line());
    assert.deepEqual(await script.rest(), []);
    assert.ok(Date.now() - lastCode < 1000, `${Date.now() - lastCode} ms`);
  });

  test("an_uncaught_error_frees_the_lock", async (t) => {
    const script = run(t, holdUntilInputEnds, redis.url, "thrown", "throw");
    script.process.stdin.end();
    assert.equal(await script.line(), "held");
    assert.equal(await script.ended, 1);
    assert.equal(await redis.cmd("GET", "thrown"), null);
  });

  test("a_killed_holder_blocks_others_for_its_ttl_at_most", async (t) => {
    const program = async ({ Client }, url) => {
      await new Client(url).acquire("killed", { ttlMs: 1000 });
      process.kill(process.pid, "SIGKILL");
    };
    assert.equal(await run(t, program, redis.url).ended, "SIGKILL");
    assert.ok((await redis.cmd("PTTL", "killed")) <= 1000);
    await eventually(async () => (await redis.cmd("GET", "killed")) === null);
  });

  test("a_lease_without_renewal_outlives_its_process", async (t) => {
    const program = ({ Client }, url) => new Client(url).acquire("passed", { renew: false, token: "on" });
    await run(t, program, redis.url).rest();
    assert.equal(await redis.cmd("GET", "passed"), "on");
  });

  test("a_release_that_is_not_waited_for_still_frees_the_lock", async (t) => {
    const program = ({ Client }, url) =>
      new Client(url).withLock("quick", { awaitRelease: false, renew: false }, () => {});
    await run(t, program, redis.url).rest();
    assert.equal(await redis.cmd("GET", "quick"), null);
  });

  for (const pending of ["acquire", "release", "release_in_an_exit_listener"]) {
    test(`process_exit_during_${pending}_leaves_no_lock`, async (t) => {
      const program = async ({ Client }, url, pending) => {
        const locks = new Client(url, { prefix: `${pending}:` });
        const leases = await Promise.all(["a", "b", "c"].map((name) => locks.acquire(name)));
        const release = () => leases.forEach((lease) => lease.release());
        if (pending === "acquire") {
          // The grant is made, and the loop gets no turn in which to read it.
          locks.acquire("d");
          await require("node:timers/promises").setImmediate();
          require("node:fs").readFileSync(0);
        } else if (pending === "release") release();
        else process.on("exit", release);
        process.exit();
      };
      const script = run(t, program, redis.url, pending);
      if (pending === "acquire") await eventually(() => redis.cmd("GET", "acquire:d"));
      script.process.stdin.end();
      await script.rest();
      assert.deepEqual(await redis.leftovers(`${pending}:`), []);
    });
  }

  test("a_pending_acquire_keeps_the_process_alive", async (t) => {
    const locks = redis.client(t);
    const holder = await locks.acquire("wanted");
    const program = ({ Client }, url) => new Client(url).withLock("wanted", () => console.log("granted"));
    const script = run(t, program, redis.url);
    await queued(locks, "wanted", 1);
    await sleep(300);
    await holder.release();
    assert.deepEqual(await script.rest(), ["granted"]);
  });

  test("a_cancelled_acquire_and_an_unused_client_do_not", async (t) => {
    await redis.client(t).acquire("taken");
    const program = async ({ Client }, url) => {
      new Client(url).onEvent(() => {});
      const wait = new Client(url).acquire("taken", { waitMs: Infinity, signal: AbortSignal.timeout(100) });
      console.log(await wait.catch((error) => error.name));
    };
    assert.deepEqual(await run(t, program, redis.url).rest(), ["TimeoutError"]);
  });

  test("shutdown_hooks_can_use_locks_and_keep_them_to_their_end", async (t) => {
    const program = ({ Client }, url) => {
      const locks = new Client(url);
      process.once("beforeExit", async () => {
        const lease = await locks.acquire("hook");
        process.once("exit", () => console.log(lease.held));
      });
    };
    assert.deepEqual(await run(t, program, redis.url).rest(), ["true"]);
    assert.equal(await redis.cmd("GET", "hook"), null);
  });
});
