//! Finds the locks that are taken, on every primary.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use redis::{Value, cmd, from_redis_value};

use super::inspect::inspect;
use crate::{
    api::{Client, blocking},
    base::{HolderState, LockInfo, Result, address::Address},
    engine::Engine,
    net::io::{Failure, Role, block_on},
    protocol::keys::Keys,
};

/// Keys for each SCAN, and so the most requests in flight. Other clients are served in between.
const PAGE: usize = 500;
/// No token is longer.
const LONGEST_VALUE: i64 = 65_536;

impl Client {
    /// The locks taken through onelock whose names match `pattern`, sorted by name. In the pattern `*` stands for any
    /// text and `\*` for a star; every other character is itself.
    ///
    /// It scans every primary, so a lock that comes or goes meanwhile may or may not be there.
    pub async fn list(&self, pattern: &str) -> Result<Vec<LockInfo>> {
        list(&*self.engine()?, pattern, false).await
    }

    /// As [`list`](Self::list), and also every other string that has an expiry: another library's lock cannot be told
    /// from a cache entry.
    pub async fn list_with_foreign(&self, pattern: &str) -> Result<Vec<LockInfo>> {
        list(&*self.engine()?, pattern, true).await
    }
}

impl blocking::Client {
    /// The locks taken through onelock whose names match `pattern`.
    pub fn list(&self, pattern: &str) -> Result<Vec<LockInfo>> {
        block_on(self.as_async().list(pattern))
    }

    /// As [`list`](Self::list), and also every other string that has an expiry.
    pub fn list_with_foreign(&self, pattern: &str) -> Result<Vec<LockInfo>> {
        block_on(self.as_async().list_with_foreign(pattern))
    }
}

async fn list(engine: &Engine, pattern: &str, foreign: bool) -> Result<Vec<LockInfo>> {
    let prefix = &engine.config().prefix;
    let glob = glob(prefix, pattern);
    let wanted = |lock: &LockInfo| {
        lock.remaining.is_some() && lock.holder.as_ref().is_some_and(|it| foreign || it.state != HolderState::Foreign)
    };
    // By name, because SCAN may repeat a key.
    let mut locks = BTreeMap::new();
    for node in engine.transport.topology.primaries().await? {
        let mut cursor = "0".to_owned();
        loop {
            let page;
            (cursor, page) = scan(engine, &node.address, &cursor, &glob).await?;
            // What is no valid name, such as a helper key, is no lock.
            let names = page.iter().filter_map(|key| str::from_utf8(key).ok()?.strip_prefix(prefix));
            let reads = names.filter_map(|name| Keys::new(prefix, name).ok()).map(|keys| read(engine, keys));
            let found = try_join_all(reads).await?.into_iter().flatten().filter(wanted);
            locks.extend(found.map(|lock| (lock.name.clone(), lock)));
            if cursor == "0" {
                break;
            }
        }
    }
    Ok(locks.into_values().collect())
}

async fn scan(engine: &Engine, at: &Address, cursor: &str, glob: &str) -> Result<(String, Vec<Vec<u8>>), Failure> {
    let mut scan = cmd("SCAN");
    scan.arg(cursor).arg("MATCH").arg(glob).arg("COUNT").arg(PAGE).arg("TYPE").arg("string");
    Ok(from_redis_value(engine.transport.pool.ask(Role::Probe, at, &mut scan, engine.config().timeout).await?)?)
}

/// The length is asked first, so that large values which only share the key space are never fetched.
async fn read(engine: &Engine, keys: Keys) -> Result<Option<LockInfo>, Failure> {
    let read = async {
        let length = cmd("STRLEN").arg(&**keys.lock()).into();
        match engine.transport.query(keys.slot, &length).await?.value {
            Value::Int(bytes) if bytes <= LONGEST_VALUE => inspect(engine, &keys).await.map(Some),
            _ => Ok(None),
        }
    };
    match read.await {
        // It has changed type since the scan.
        Err(failure) if failure.message.contains("WRONGTYPE") => Ok(None),
        result => result,
    }
}

/// The glob for Redis, in which only the pattern's own stars are special.
fn glob(prefix: &str, pattern: &str) -> String {
    let escape = |text: &str, special: &str| -> String {
        text.chars().flat_map(|letter| special.contains(letter).then_some('\\').into_iter().chain([letter])).collect()
    };
    let between_literal_stars: Vec<_> = pattern.split(r"\*").map(|text| escape(text, r"\?[]")).collect();
    escape(prefix, r"\?[]*") + &between_literal_stars.join(r"\*")
}
