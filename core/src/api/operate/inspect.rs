//! What Redis knows of one lock.

use std::time::Duration;

use redis::from_redis_value;

use crate::{
    api::Client,
    base::{Holder, LockInfo, Outcome, Result, Run, clock::from_epoch_millis, records::origin},
    engine::Engine,
    net::io::Failure,
    protocol::{keys::Keys, scripts},
};

impl Client {
    /// Who holds a lock, who waits for it, and how its last scheduled run went.
    pub async fn inspect(&self, name: &str) -> Result<LockInfo> {
        self.on_lock(name, |engine, keys| async move { Ok(inspect(&engine, &keys).await?) }).await
    }
}

type Record = (Option<u64>, Option<Vec<u8>>, Option<u64>, Option<u64>, Option<String>);

pub(super) async fn inspect(engine: &Engine, keys: &Keys) -> Result<LockInfo, Failure> {
    let mut request = scripts::INSPECT.call(4);
    request.command.arg(&**keys.lock()).arg(keys.queue()).arg(keys.owner()).arg(keys.tick());
    let reply = engine.transport.query(keys.slot, &request).await?.value;
    let (value, id, ms_left, waiters, record): (Option<Vec<u8>>, Option<Vec<u8>>, i64, u64, Record) =
        from_redis_value(reply)?;
    Ok(LockInfo {
        name: keys.name().into(),
        last_run: run(record, id.as_deref()),
        holder: value.zip(id).map(|(value, id)| Holder::read(&value, &id)),
        remaining: ms_left.try_into().ok().map(Duration::from_millis),
        waiters,
    })
}

fn run((tick, by, started, ended, outcome): Record, holder: Option<&[u8]>) -> Option<Run> {
    let known = outcome.as_deref().and_then(Outcome::from_word);
    // A run that is recorded as running, but does not hold the lock, has died.
    let outcome = known.filter(|&known| known != Outcome::Running || by.as_deref() == holder).unwrap_or(Outcome::Lost);
    let (host, pid) = origin(&by?);
    Some(Run {
        tick: from_epoch_millis(tick?),
        host,
        pid,
        started: from_epoch_millis(started?),
        ended: ended.map(from_epoch_millis),
        outcome,
    })
}
