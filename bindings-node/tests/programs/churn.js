"use strict";
// Runs a workload COUNT times after a warm-up, and prints what the process used before and after.

const { once } = require("node:events");
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Worker, isMainThread, workerData } = require("node:worker_threads");
const { Client } = require("onelock");

const [url, workload, count] = workerData ?? process.argv.slice(2);
let names = 0;

const use = (locks) => locks.withLock(`name:${names++}`, (lease) => names % 10 === 0 && lease.signal);

const workloads = {
  async acquires(count) {
    const locks = new Client(url);
    const caller = async () => {
      while (count-- > 0) await use(locks);
    };
    await Promise.all(Array.from({ length: 64 }, caller));
    // Measured with the client open, since closing it would hide what it had gathered.
    const { resident, heap } = await measure(0);
    await locks.close();
    return { resident, heap };
  },
  async closed_clients(count) {
    while (count-- > 0) {
      const locks = new Client(url);
      locks.onEvent(() => {});
      await use(locks);
      await locks.close();
    }
  },
  async dropped_clients(count) {
    while (count-- > 0) {
      await use(new Client(url));
      if (count % 20 === 0) globalThis.gc();
    }
  },
  async workers(count) {
    while (count-- > 0) await once(new Worker(__filename, { workerData: [url] }), "exit");
  },
};

/** Waits, for `patienceMs` at most, until the engine's threads have gone. */
async function measure(patienceMs) {
  const threads = () => fs.readdirSync("/proc/self/task");
  const engineRuns = () => threads().some((id) => nameOf(id).startsWith("onelock"));
  const deadline = performance.now() + patienceMs;
  for (let round = 0; round < 3 || (engineRuns() && performance.now() < deadline); round++) {
    globalThis.gc();
    await sleep(20);
  }
  const { rss, heapUsed } = process.memoryUsage();
  return {
    resident: rss,
    heap: heapUsed,
    threads: threads().length,
    descriptors: fs.readdirSync("/proc/self/fd").length,
  };
}

function nameOf(thread) {
  try {
    return fs.readFileSync(`/proc/self/task/${thread}/comm`, "utf8");
  } catch {
    return "ended";
  }
}

async function phase(count) {
  const during = await workloads[workload](count);
  return { ...(await measure(15_000)), ...during };
}

async function main() {
  const before = await phase(count / 5);
  console.log(JSON.stringify({ before, after: await phase(Number(count)) }));
}

if (isMainThread) main();
else new Client(url).acquire("worker");
