"use strict";
// Memory, threads and descriptors stay flat. Each workload has a short, a long and a soak size.

const assert = require("node:assert/strict");
const path = require("node:path");
const { test } = require("node:test");
const { LONG, node, ownRedis } = require("./support.js");

const size = (short, long, soak) => (process.env.ONELOCK_SOAK ? soak : LONG ? long : short);
const MEGABYTE = 2 ** 20;

for (const [workload, count] of [
  ["acquires", size(50_000, 100_000, 1_000_000)],
  ["closed_clients", size(100, 200, 1000)],
  ["dropped_clients", size(100, 200, 1000)],
  ["workers", size(10, 20, 200)],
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
