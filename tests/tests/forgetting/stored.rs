//! Reads what onelock keeps on a single server.

use onelock_testbed::{Config, Server, wait_for};

#[derive(Debug, PartialEq)]
pub struct Witness {
    pub stamp: u64,
    pub grace_ms: u64,
}

/// A server that may evict and so gets a ledger. It has room enough never to do so.
pub fn server_with_a_ledger() -> Server {
    Server::start_with(&Config::with_args(&["--maxmemory", "1gb", "--maxmemory-policy", "volatile-lru"]))
}

pub const LEDGER: &str = "onelock:{0}:ledger";

pub fn ledger(server: &Server) -> Vec<String> {
    server.query(&["ZRANGE", LEDGER, "0", "-1"])
}

pub fn witness(server: &Server) -> Option<Witness> {
    witness_under(server, "")
}

pub fn witness_under(server: &Server, prefix: &str) -> Option<Witness> {
    let last: Vec<String> = server.query(&["ZRANGE", &format!("{prefix}{LEDGER}"), "-1", "-1"]);
    let in_ledger = last.first().and_then(|member| member.strip_prefix("x ")).map(String::from);
    let text = in_ledger.or_else(|| server.query(&["GET", &format!("{prefix}onelock:{{0}}:witness")]))?;
    let mut numbers = text.split(' ').map(|word| word.parse().unwrap());
    Some(Witness { stamp: numbers.next()?, grace_ms: numbers.next()? })
}

/// Waits until some client has written a witness, after the loss of the last.
#[track_caller]
pub fn await_witness(server: &Server) -> Witness {
    wait_for("a new witness", || witness(server))
}

/// The key of the job's record, if it has one.
pub fn record(server: &Server, name: &str) -> Option<String> {
    server.keys().into_iter().find(|key| key.ends_with(&format!(":tick:{name}")))
}

pub fn value(server: &Server, name: &str) -> Option<String> {
    server.query(&["GET", name])
}
