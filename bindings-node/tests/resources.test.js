"use strict";
// Memory, threads and descriptors stay flat. ONELOCK_SOAK=1 runs the full sizes.

const assert = require("node:assert/strict");
const path = require("node:path");
const { test } = require("node:test");
const { node, ownRedis } = require("./support.js");

const soak = Boolean(process.env.ONELOCK_SOAK);
const MEGABYTE = 2 ** 20;

for (const [workload, count] of [
  ["acquires", soak ? 1_000_000 : 100_000],
  ["closed_clients", soak ? 1000 : 200],
  ["dropped_clients", soak ? 1000 : 200],
  ["workers", soak ? 200 : 20],
]) {
  test(`resources_stay_flat_over_${count}_${workload}`, async (t) => {
    const redis = await ownRedis(t);
    // A young generation that is free to grow would pass for a leak.
    const flags = ["--expose-gc", "--max-semi-space-size=2"];
    const script = node(t, [...flags, path.join(__dirname, "programs/churn.js"), redis.url, workload, count]);
    const [line] = await script.rest(900_000);
    t.diagnostic(line);
    const { before, after } = JSON.parse(line);
    assert.ok(after.threads <= before.threads && after.descriptors <= before.descriptors, line);
    assert.ok(after.heap < before.heap + MEGABYTE && after.resident < before.resident + 16 * MEGABYTE, line);

    const keyspace = /keys=(\d+),expires=(\d+)/.exec(await redis.cmd("INFO", "keyspace"));
    assert.ok(keyspace[1] <= 16_384 && keyspace[1] === keyspace[2], keyspace[0]);
  });
}
