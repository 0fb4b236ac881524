"use strict";
// The names of platforms, as napi's packages spell them.

const os = `${process.platform}-${process.arch}`;

/** The platforms that this system may be. Telling the two C libraries apart costs more than trying both. */
const candidates =
  process.platform === "linux" ? [`${os}-gnu`, `${os}-musl`] : [process.platform === "win32" ? `${os}-msvc` : os];

/** @returns {string} the platform that this system is */
function currentPlatform() {
  if (process.platform !== "linux") return candidates[0];
  const report = /** @type {{ header: { glibcVersionRuntime?: string } }} */ (process.report.getReport());
  return candidates[report.header.glibcVersionRuntime ? 0 : 1];
}

/** @param {string} platform */
const libraryName = (platform) => `onelock.${platform}.node`;

/** @param {string} platform */
const packageName = (platform) => `onelock-${platform}`;

module.exports = { candidates, currentPlatform, libraryName, packageName };
