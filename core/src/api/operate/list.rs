//! Finds the locks that are taken, on every primary.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;

use crate::{
    api::{Client, blocking},
    base::{HolderState, LockInfo, Result, names::LONGEST_NAME},
    engine::Engine,
    net::io::{Code, Failure, block_on},
    protocol::{Keys, ops, probes},
};

/// Keys for each SCAN, and so the most requests in lookup. Other clients are served in between.
const PAGE: usize = 500;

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
    let prefix = &engine.store().config().prefix;
    let glob = glob(prefix, pattern);
    let wanted = |lock: &LockInfo| {
        lock.remaining.is_some() && lock.holder.as_ref().is_some_and(|it| foreign || it.state != HolderState::Foreign)
    };
    // By name, because SCAN may repeat a key.
    let mut locks = BTreeMap::new();
    for server in engine.store().primaries().await? {
        let mut cursor = 0;
        loop {
            let page;
            (cursor, page) = server.ask(&probes::scan(cursor, &glob, PAGE)).await?;
            // What is no valid name, such as a helper key, is no lock.
            let names = page.iter().filter_map(|key| str::from_utf8(key).ok()?.strip_prefix(prefix));
            let reads = names.filter_map(|name| Keys::new(prefix, name).ok()).map(|keys| read(engine, keys));
            let found = try_join_all(reads).await?.into_iter().flatten().filter(wanted);
            locks.extend(found.map(|lock| (lock.name.clone(), lock)));
            if cursor == 0 {
                break;
            }
        }
    }
    Ok(locks.into_values().collect())
}

/// The length is asked first, so that large values which only share the key space are never fetched.
async fn read(engine: &Engine, keys: Keys) -> Result<Option<LockInfo>, Failure> {
    let read = async {
        let may_be_a_token = engine.store().query(&ops::length(&keys)).await? <= LONGEST_NAME;
        if may_be_a_token { engine.by_name().inspect(&keys).await.map(Some) } else { Ok(None) }
    };
    match read.await {
        // It has changed type since the scan.
        Err(failure) if failure.code == Some(Code::WrongType) => Ok(None),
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
