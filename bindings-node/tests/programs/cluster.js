"use strict";
// Three cluster workers serve 30 requests, each of which adds one to a file under a lock. Prints the total.

const cluster = require("node:cluster");
const { once } = require("node:events");
const fs = require("node:fs/promises");
const http = require("node:http");
const { Client } = require("onelock");

const [url, file] = process.argv.slice(2);
const locks = new Client(url);

async function increment(_request, response) {
  await locks.withLock("cluster", async () => fs.writeFile(file, `${Number(await fs.readFile(file, "utf8")) + 1}`));
  response.end();
}

async function primary() {
  const lease = await locks.acquire("cluster");
  const workers = [cluster.fork(), cluster.fork(), cluster.fork()];
  const [[{ port }]] = await Promise.all(workers.map((worker) => once(worker, "listening")));
  const request = () =>
    once(
      http.get({ host: "127.0.0.1", port, agent: false }, (reply) => reply.resume()),
      "close",
    );
  const requests = Array.from({ length: 30 }, request);
  await fs.writeFile(file, "0");
  await lease.release();
  await Promise.all(requests);
  console.log(await fs.readFile(file, "utf8"));
  cluster.disconnect();
}

if (cluster.isPrimary) primary();
else http.createServer(increment).listen(0, "127.0.0.1");
