"use strict";
// What the end of a process does to its locks. REPEATS=200 runs each program that many times in a row.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { describe, test } = require("node:test");
const { eventually, node, ownRedis, run, source } = require("./support.js");

const REPEATS = Number(process.env.REPEATS ?? 1);

/** A test whose `round(t, redis)` is repeated, each time on an empty database. */
function repeated(name, round) {
  test(name, async (t) => {
    const redis = await ownRedis(t);
    for (let count = 1; count <= REPEATS; count++) {
      await redis.cmd("FLUSHALL");
      // With the flush uncounted, the next program need not wait for a grace.
      await redis.cmd("CONFIG", "RESETSTAT");
      await round(t, redis).catch((error) => (t.diagnostic(`in round ${count}`), Promise.reject(error)));
    }
  });
}

/**
 * Ends the input of a script once it has said "held", and gives the time from its last code to its silent end. The time
 * that it took to start is taken off, as a measure of how busy the machine is.
 */
async function timeToExit(script, redis, frozen) {
  const spawned = Date.now();
  assert.equal(await script.line(), "held");
  const startUp = Date.now() - spawned;
  if (frozen) await redis.ask("freeze");
  script.process.stdin.end();
  const lastCode = Number(await script.line());
  assert.deepEqual(await script.rest(), []);
  const took = Date.now() - lastCode - startUp;
  if (frozen) await redis.ask("thaw");
  return took;
}

/** A busy machine can slow any one exit, so a slow one is tried again. A wait that is too long shows every time. */
async function endsWithinASecond(start, redis, frozen) {
  const times = [];
  do {
    assert.ok(times.length < 5, `${times} ms`);
    await redis.cmd("FLUSHALL");
    times.push(await timeToExit(start(), redis, frozen));
  } while (times.at(-1) >= 1000);
}

async function holdUntilInputEnds({ Client }, url, ending) {
  const locks = new Client(url);
  locks.onEvent(() => {});
  (await locks.acquire("a")).onLost(() => console.log("lost"));
  console.log("held");
  await require("node:events").once(process.stdin.resume(), "end");
  console.log(Date.now());
  if (ending === "close") await locks.close();
  if (ending === "exit") process.exit();
  if (ending === "throw") throw new Error("own");
}

/** Starts a worker for each source, and exits at the end of the input once each has sent a message. */
async function exitOverWorkers(sources) {
  const { once } = require("node:events");
  const { Worker } = require("node:worker_threads");
  await Promise.all(sources.map((code) => once(new Worker(code, { eval: true }), "message")));
  console.log("held");
  await once(process.stdin.resume(), "end");
  console.log(Date.now());
  process.exit();
}

/** Only the workers load the package, so its library has to outlive them. */
const runWorkers = (t, sources) => node(t, ["--eval", `(${exitOverWorkers})(${JSON.stringify(sources)})`]);

/** Claims the ticks of "a" and "b", and reads neither reply until the input ends. The first job to start exits. */
async function exitAmongClaims({ Client }, url, tick, how) {
  const fs = require("node:fs");
  const locks = new Client(url);
  await locks.once("warm-up", { tick }, () => {})();
  fs.writeSync(1, "ready\n");
  fs.readSync(0, Buffer.alloc(1));
  const job = ({ name }) => (fs.writeSync(1, `${name}\n`), process.exit());
  for (const name of ["a", "b"]) {
    if (how === "claim_tick") locks.claimTick(name, { tick }).then(job);
    else locks.once(name, { tick }, job)();
  }
  // Redis is frozen, so these turns of the loop send the claims and bring no reply.
  for (let turn = 0; turn < 3; turn++) await require("node:timers/promises").setImmediate();
  fs.writeSync(1, "sent\n");
  fs.readFileSync(0);
  if (how === "unread") process.exit();
}

describe("exit", { concurrency: 4 }, () => {
  for (const ending of ["return", "close", "exit"]) {
    for (const frozen of [false, true]) {
      const name = `a_script_that_holds_a_lock_ends_within_a_second_on_${ending}${frozen ? "_with_redis_frozen" : ""}`;
      repeated(name, async (t, redis) => {
        await endsWithinASecond(() => run(t, holdUntilInputEnds, redis.url, ending), redis, frozen);
        if (!frozen) assert.equal(await redis.cmd("GET", "a"), null);
      });
    }
  }

  repeated("workers_that_hold_locks_wait_for_a_frozen_redis_only_once", async (t, redis) => {
    const hold = async ({ Client }, url, name) => {
      const lease = await new Client(url).acquire(name);
      const { parentPort } = require("node:worker_threads");
      parentPort.on("message", () => lease).postMessage("held");
    };
    const holders = ["a", "b", "c"].map((name) => source(hold, redis.url, name));
    await endsWithinASecond(() => runWorkers(t, holders), redis, true);
  });

  repeated("an_exit_with_busy_workers_is_clean_and_leaves_no_lock", async (t, redis) => {
    const churn = async ({ Client }, url) => {
      const locks = new Client(url);
      const loop = async (name) => {
        for (;;) await locks.withLock(name, () => {});
      };
      await locks.withLock("first", () => {});
      ["a", "a", "b", "c"].forEach(loop);
      require("node:worker_threads").parentPort.postMessage("running");
    };
    await timeToExit(runWorkers(t, Array(2).fill(source(churn, redis.url))), redis, false);
    await eventually(async () => (await redis.leftovers()).length === 0, 4000);
  });

  repeated("an_uncaught_error_frees_the_lock", async (t, redis) => {
    const script = run(t, holdUntilInputEnds, redis.url, "throw");
    script.process.stdin.end();
    assert.equal(await script.line(), "held");
    assert.equal(await script.ended, 1);
    assert.equal(await redis.cmd("GET", "a"), null);
  });

  repeated("a_lease_without_renewal_outlives_its_process", async (t, redis) => {
    const program = ({ Client }, url) => new Client(url).acquire("a", { renew: false, token: "on" });
    await run(t, program, redis.url).rest();
    assert.equal(await redis.cmd("GET", "a"), "on");
  });

  repeated("a_release_that_is_not_waited_for_still_frees_the_lock", async (t, redis) => {
    const program = ({ Client }, url) => new Client(url).withLock("a", { awaitRelease: false, renew: false }, () => {});
    await run(t, program, redis.url).rest();
    assert.equal(await redis.cmd("GET", "a"), null);
  });

  for (const pending of ["acquire", "release", "release_in_an_exit_listener"]) {
    repeated(`process_exit_during_${pending}_leaves_no_lock`, async (t, redis) => {
      const program = async ({ Client }, url, pending) => {
        const locks = new Client(url);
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
      if (pending === "acquire") await eventually(() => redis.cmd("GET", "d"));
      script.process.stdin.end();
      await script.rest();
      assert.deepEqual(await redis.leftovers(), []);
    });
  }

  for (const how of ["once", "claim_tick", "unread"]) {
    repeated(`an_exit_before_a_job_starts_leaves_its_tick_to_others_with_${how}`, async (t, redis) => {
      const tick = Date.now();
      const script = run(t, exitAmongClaims, redis.url, tick, how);
      assert.equal(await script.line(), "ready");
      await redis.ask("freeze");
      script.process.stdin.write("\n");
      assert.equal(await script.line(), "sent");
      await redis.ask("thaw");
      await eventually(async () => (await redis.cmd("EXISTS", "a", "b")) === 2);
      script.process.stdin.end();
      const ran = await script.rest();
      assert.equal(ran.length, how === "unread" ? 0 : 1);
      const other = redis.client(t);
      for (const name of ["a", "b"]) await other.once(name, { tick }, () => ran.push(name))();
      await other.close();
      assert.deepEqual(ran.sort(), ["a", "b"]);
    });
  }

  repeated("shutdown_hooks_can_use_locks_and_keep_them_to_their_end", async (t, redis) => {
    const program = ({ Client }, url) => {
      const locks = new Client(url);
      process.once("beforeExit", async () => {
        const lease = await locks.acquire("a");
        process.once("exit", () => console.log(lease.held));
      });
    };
    assert.deepEqual(await run(t, program, redis.url).rest(), ["true"]);
    assert.equal(await redis.cmd("GET", "a"), null);
  });

  repeated("cluster_workers_lose_no_update", async (t, redis) => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "onelock-"));
    t.after(() => fs.rmSync(folder, { recursive: true }));
    const args = [path.join(__dirname, "programs/cluster.js"), redis.url, path.join(folder, "counter")];
    assert.deepEqual(await node(t, args).rest(), ["30"]);
  });
});
