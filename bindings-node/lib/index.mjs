// Both module systems share one instance, so `instanceof` and `currentLease` work across them. Importing index.js
// directly would start Node's CommonJS lexer, which takes longer than loading the package.
import { createRequire } from "node:module";

const onelock = createRequire(import.meta.url)("./index.js");

export const {
  Client,
  Lease,
  currentLease,
  OnelockError,
  BusyError,
  LostError,
  UnavailableError,
  RejectedError,
  InvalidArgumentError,
  ClosedError,
} = onelock;

export default onelock;
