"use strict";
// Builds the native library with cargo and puts it where the loader looks. npm runs this on an install from source.
//
//     node bindings-node/scripts/build.js [PROFILE]

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { currentPlatform, libraryName } = require("../lib/platform.js");

const profile = process.argv[2] ?? "release";
const platform = currentPlatform();

const env = { ...process.env };
// Rust links musl statically by default, which rules out a shared library.
if (platform.endsWith("-musl")) env.RUSTFLAGS = `${env.RUSTFLAGS ?? ""} -C target-feature=-crt-static`;

const args = ["build", "-p", "onelock-node", "--profile", profile, "--message-format=json-render-diagnostics"];
const cargo = spawnSync("cargo", args, {
  cwd: __dirname,
  env,
  encoding: "utf8",
  maxBuffer: Infinity,
  stdio: ["ignore", "pipe", "inherit"],
});
if (cargo.error) {
  console.error(`Building onelock needs Rust, from https://rustup.rs, and cargo did not start: ${cargo.error.message}`);
}
if (cargo.status !== 0) process.exit(1);

const messages = cargo.stdout.split("\n").flatMap((line) => (line.startsWith("{") ? [JSON.parse(line)] : []));
/** @type {string[]} */
const files = messages.findLast(({ target }) => target?.name === "onelock_node").filenames;
const [built] = files.filter((file) => /\.(so|dylib|dll)$/.test(file));

// Overwriting a library in place would crash the processes that have it loaded.
const library = path.join(__dirname, "../lib", libraryName(platform));
fs.copyFileSync(built, `${library}.${process.pid}`);
fs.renameSync(`${library}.${process.pid}`, library);
