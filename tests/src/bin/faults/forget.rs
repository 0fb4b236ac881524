//! The faults in which Redis loses data.

use std::thread::sleep;
use std::time::{Duration, Instant};

use onelock_testbed::Server;

use crate::failover::Shard;

pub const POLICIES: [&str; 7] =
    ["volatile-lru", "allkeys-lru", "volatile-ttl", "allkeys-random", "volatile-random", "allkeys-lfu", "volatile-lfu"];
/// The room that a cache gets beside the locks, in bytes.
const ROOM: u64 = 1 << 20;
/// Of 10 kB each, which is several times that room.
const LEAST_WRITES: u32 = 500;
/// Time enough for locks to be granted again after a new policy, or after the eviction of the ledger.
const PAST_A_GRACE: Duration = Duration::from_secs(3);

pub fn restart_from_snapshot(primary: &Server, age: Duration) {
    primary.run(&["SAVE"]);
    sleep(age);
    primary.kill();
    primary.revive();
}

/// Every replica goes back by `age` as its primary dies, so the new primary lacks writes that it had acknowledged.
pub fn promote_stale_replica(shard: &Shard, age: Duration) {
    shard.replicas.iter().for_each(|replica| replica.run(&["SAVE"]));
    sleep(age);
    let harm = |primary: &Server| {
        primary.kill();
        shard.replicas.iter().for_each(|replica| replica.run(&["DEBUG", "RELOAD", "NOSAVE"]));
    };
    shard.replace(harm, Server::restart);
}

/// Uses the server as a cache that is too small, for a little more than `span`. Gives how many keys it evicted.
pub fn evict(primary: &Server, policy: &str, span: Duration) -> u64 {
    let number = |field| primary.info(field).and_then(|text| text.parse::<u64>().ok()).expect("a number in INFO");
    set_memory(primary, policy, "1gb");
    sleep(PAST_A_GRACE);
    let (before, value) = (number("evicted_keys"), "x".repeat(10_000));
    primary.run(&["CONFIG", "SET", "maxmemory", &(number("used_memory") + ROOM).to_string()]);
    let (start, mut written) = (Instant::now(), 0);
    // A busy machine takes longer to fill it.
    while start.elapsed() < PAST_A_GRACE + span || written < LEAST_WRITES {
        // Redis refuses it when it has nothing left to evict.
        let _ = primary.try_query::<()>(&["SET", &cached(written), &value, "EX", "60"]);
        written += 1;
        sleep(Duration::from_millis(1));
    }
    primary.run(&["CONFIG", "SET", "maxmemory", "1gb"]);
    let keys: Vec<_> = (0..written).map(cached).collect();
    primary.run(&["DEL"].into_iter().chain(keys.iter().map(String::as_str)).collect::<Vec<_>>());
    set_memory(primary, "noeviction", "0");
    number("evicted_keys") - before
}

fn cached(number: u32) -> String {
    format!("{{{}}}cache:{number}", crate::run::SLOT)
}

/// Clients learn of a new policy when they connect.
fn set_memory(primary: &Server, policy: &str, limit: &str) {
    primary.run(&["CONFIG", "SET", "maxmemory-policy", policy]);
    primary.run(&["CONFIG", "SET", "maxmemory", limit]);
    primary.run(&["CLIENT", "KILL", "USER", "default"]);
}
