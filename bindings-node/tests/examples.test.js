"use strict";
// The node-cron example and the worker, run as processes.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { eventually, node, ownRedis } = require("./support.js");

test("three_servers_of_the_node_cron_example_send_each_message_once", async (t) => {
  const redis = await ownRedis(t);
  const servers = [1, 2, 3].map(() => node(t, ["examples/node-cron/send-sms.js"], { ONELOCK_URL: redis.url }));
  await Promise.all(servers.map((server) => server.line()));

  const locks = redis.client(t);
  const ticks = new Set();
  await eventually(async () => {
    const { lastRun } = await locks.inspect("send-sms");
    if (lastRun?.outcome === "succeeded") ticks.add(`sent ${lastRun.tick.toISOString()}`);
    return ticks.size === 3;
  });
  for (const server of servers) server.process.kill("SIGTERM");
  for (const server of servers) await server.ended;
  const sent = (await Promise.all(servers.map((server) => server.lines()))).flat();
  assert.equal(new Set(sent).size, sent.length, `${sent}`);
  assert.ok(
    [...ticks].every((tick) => sent.includes(tick)),
    `${sent}`,
  );
});

test("the_worker_holds_and_contends", async (t) => {
  const redis = await ownRedis(t);
  const worker = (...args) => node(t, ["worker.js", ...args]);
  const holder = worker("hold", redis.url, "a", 5000);
  assert.equal(await holder.line(), "asking");
  const [, fence] = (await holder.line()).split(" ");
  const contender = worker("contend", redis.url, "a", 5000, 1);
  assert.equal(await contender.line(), "ready");
  holder.process.stdin.write("\n");
  assert.deepEqual(await holder.rest(), ["released"]);
  let grant;
  await eventually(async () => (grant = /^grant (\d+) (\d+) (\d+)$/.exec(await contender.line())));
  assert.ok(Number(grant[1]) > Number(fence) && BigInt(grant[3]) > BigInt(grant[2]));
  contender.process.stdin.end();
  await contender.rest();
});
