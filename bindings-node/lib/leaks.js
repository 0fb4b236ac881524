"use strict";
// Notices leases that are garbage collected without a release.
//
// Registering each lease for finalization would cost more than granting it. So a lease is first held strongly, and is
// registered only if it is still unreleased at the next full collection, which a throwaway object reports.

const { eventLoop } = require("./calls.js");

const COLLECTION = -1;

/** @type {(object | undefined)[]} by slot */
const young = [];
let expectingCollection = false;

/** @type {FinalizationRegistry<number>} */
const registry = new FinalizationRegistry((slot) =>
  slot === COLLECTION ? registerYoung() : eventLoop().abandon(slot),
);

function registerYoung() {
  expectingCollection = false;
  young.forEach((lease, slot) => lease && registry.register(lease, slot, lease));
  young.fill(undefined);
}

/** @type {(lease: object, slot: number) => void} */
function track(lease, slot) {
  young[slot] = lease;
  if (expectingCollection) return;
  expectingCollection = true;
  registry.register({}, COLLECTION);
}

/** @type {(lease: object, slot: number) => void} */
function untrack(lease, slot) {
  if (young[slot]) young[slot] = undefined;
  else registry.unregister(lease);
}

module.exports = { track, untrack };
