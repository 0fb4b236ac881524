"use strict";

const { Client } = require("./client.js");
const { OnelockError, classes } = require("./errors.js");
const { Lease, currentLease } = require("./lease.js");

module.exports = { Client, Lease, currentLease, OnelockError, ...classes };
