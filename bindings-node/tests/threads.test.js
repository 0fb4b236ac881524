"use strict";
// Worker threads, and what keeps a process alive.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const { describe, test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { Worker } = require("node:worker_threads");
const { LONG, eventually, queued, run, sharedRedis, source } = require("./support.js");

function thread(t, program, ...args) {
  const worker = new Worker(source(program, ...args), { eval: true });
  t.after(() => worker.terminate());
  return worker;
}

async function holdAndThen({ Client }, url, name, then) {
  const locks = new Client(url);
  await locks.acquire(name);
  if (then === "close") await locks.close();
  require("node:worker_threads").parentPort.postMessage("held");
  if (then === "exit") process.exit();
  if (then === "idle" || then === "close") setInterval(() => {}, 1000);
  while (then === "spin");
}

describe("threads and processes", () => {
  const redis = sharedRedis();

  test("worker_threads_exclude_one_another", async (t) => {
    const program = async ({ Client }, url) => {
      const counter = require("node:worker_threads").workerData;
      const locks = new Client(url);
      for (let round = 0; round < 50; round++) {
        await locks.withLock("counter", async () => {
          const count = counter[0];
          await require("node:timers/promises").setTimeout(1);
          counter[0] = count + 1;
        });
      }
    };
    const workerData = new Int32Array(new SharedArrayBuffer(4));
    const workers = [1, 2, 3, 4].map(() => new Worker(source(program, redis.url), { eval: true, workerData }));
    t.after(() => Promise.all(workers.map((worker) => worker.terminate())));
    await Promise.all(workers.map((worker) => once(worker, "exit")));
    assert.equal(workerData[0], 200);
  });

  for (const then of ["return", "exit"]) {
    test(`a_worker_that_ends_by_${then}_frees_its_locks`, async (t) => {
      assert.deepEqual(await once(thread(t, holdAndThen, redis.url, then, then), "exit"), [0]);
      assert.equal(await redis.cmd("GET", then), null);
    });
  }

  for (const then of ["idle", "spin", "close"]) {
    test(`a_worker_terminated_after_${then}_frees_its_locks_and_no_others`, async (t) => {
      const own = await redis.client(t).acquire(`main:${then}`);
      const worker = thread(t, holdAndThen, redis.url, then, then);
      await once(worker, "message");
      assert.notEqual(await redis.cmd("GET", then), null);
      await worker.terminate();
      assert.equal(await redis.cmd("GET", then), null);
      await own.release();
    });
  }

  test("a_terminated_waiter_leaves_the_queue", async (t) => {
    const locks = redis.client(t);
    await locks.acquire("queue");
    const worker = thread(t, holdAndThen, redis.url, "queue", "idle");
    await queued(locks, "queue", 1);
    await worker.terminate();
    await queued(locks, "queue", 0);
  });

  test("a_worker_terminated_before_its_job_starts_leaves_the_tick_to_others", async (t) => {
    const program = async ({ Client }, url, tick) => {
      const locks = new Client(url);
      await locks.once("warm-up", { tick }, () => {})();
      locks.once("unstarted", { tick }, () => {})();
      // A lone call is sent at once, and the loop gets no turn in which to read its reply.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    };
    const tick = Date.now();
    const worker = thread(t, program, redis.url, tick);
    await eventually(() => redis.cmd("GET", "unstarted"));
    await worker.terminate();
    const job = redis.client(t).once("unstarted", { tick }, () => "ran");
    await eventually(job, 10_000);
  });

  test("workers_terminated_in_mid_call_strand_nothing", async (t) => {
    const program = ({ Client }, url) => {
      const locks = new Client(url, { prefix: "churn:" });
      const churn = async (name) => {
        for (;;) await locks.withLock(name, (lease) => lease.signal);
      };
      for (let caller = 0; caller < 16; caller++) churn(`${caller % 12}`);
      require("node:worker_threads").parentPort.postMessage("running");
    };
    for (let round = 0; round < 20; round += LONG ? 1 : 4) {
      const worker = thread(t, program, redis.url);
      await once(worker, "message");
      await sleep(round * 2);
      await worker.terminate();
      await eventually(async () => (await redis.leftovers("churn:")).length === 0, 15_000);
    }
  });

  test("a_worker_frees_the_leases_that_were_garbage_collected", async (t) => {
    const leak = async ({ Client }, url) => {
      const locks = new Client(url, { warnings: false });
      const collecting = setInterval(globalThis.gc, 10);
      locks.onEvent(({ kind }) => kind === "leaked" && clearInterval(collecting));
      await locks.acquire("leaked");
    };
    const program = (_, leak) => {
      new (require("node:worker_threads").Worker)(leak, { eval: true }).on("exit", () => console.log("ended"));
      process.stdin.resume();
    };
    assert.equal(await run(t, program, source(leak, redis.url)).line(), "ended");
    assert.equal(await redis.cmd("GET", "leaked"), null);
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
});
