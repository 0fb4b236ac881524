"use strict";
// What a user is told when the native library is missing or wrong.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const { currentPlatform, libraryName } = require("../lib/platform.js");
const { ROOT } = require("./support.js");

const platform = currentPlatform();
const library = `bindings-node/lib/${libraryName(platform)}`;

for (const [name, damage, problem] of [
  ["missing", (copy) => fs.rmSync(`${copy}/${library}`), "is not installed"],
  ["damaged", (copy) => fs.writeFileSync(`${copy}/${library}`, "text"), "cannot be used"],
  ["stale", (copy) => fs.writeFileSync(`${copy}/package.json`, '{"version":"9.9.9"}'), "cannot be used .*is version"],
]) {
  test(`a_${name}_library_gives_the_platform_and_the_cure`, (t) => {
    const copy = fs.mkdtempSync(path.join(os.tmpdir(), "onelock-"));
    t.after(() => fs.rmSync(copy, { recursive: true }));
    for (const part of ["package.json", "bindings-node/lib"]) {
      fs.cpSync(path.join(ROOT, part), path.join(copy, part), { recursive: true });
    }
    damage(copy);
    assert.throws(() => require(`${copy}/bindings-node/lib/index.js`), {
      code: "ONELOCK_NO_NATIVE_LIBRARY",
      message: new RegExp(`for ${platform} ${problem}.*Install the package onelock-${platform}`),
    });
  });
}
