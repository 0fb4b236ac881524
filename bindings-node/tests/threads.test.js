"use strict";
// Worker threads and the cluster module.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { describe, test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { Worker } = require("node:worker_threads");
const { eventually, node, ownRedis, queued, run, sharedRedis, source } = require("./support.js");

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

  test("workers_terminated_in_mid_call_strand_nothing", async (t) => {
    const program = ({ Client }, url) => {
      const locks = new Client(url, { prefix: "churn:" });
      const churn = async (name) => {
        for (;;) await locks.withLock(name, (lease) => lease.signal);
      };
      for (let caller = 0; caller < 16; caller++) churn(`${caller % 12}`);
      require("node:worker_threads").parentPort.postMessage("running");
    };
    for (let round = 0; round < 20; round++) {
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

  test("a_process_that_uses_locks_only_in_workers_exits_cleanly_with_redis_frozen", async (t) => {
    const redis = await ownRedis(t);
    const program = `
      const { Worker } = require("node:worker_threads");
      new Worker(process.argv[1], { eval: true }).on("message", console.log);
      process.stdin.resume().on("end", () => process.exit());`;
    const script = node(t, ["--eval", program, source(holdAndThen, redis.url, "a", "idle")]);
    await script.line();
    await redis.ask("freeze");
    script.process.stdin.end();
    assert.deepEqual(await script.rest(5000), []);
  });

  test("cluster_workers_lose_no_update", async (t) => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "onelock-"));
    t.after(() => fs.rmSync(folder, { recursive: true }));
    const file = path.join(folder, "counter");
    assert.deepEqual(await node(t, [path.join(__dirname, "programs/cluster.js"), redis.url, file]).rest(), ["120"]);
  });
});
