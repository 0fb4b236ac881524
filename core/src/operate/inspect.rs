//! What Redis knows of one lock.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use redis::from_redis_value;

use crate::{
    Client, Result, clock::from_epoch_millis, engine::Engine, id, io::Failure, keys, keys::Keys, scripts, words::words,
};

/// A lock as Redis has it at one instant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LockInfo {
    /// Its name, without the prefix.
    pub name: String,
    /// `None` when it is free.
    pub holder: Option<Holder>,
    /// The time until it expires. `None` when it is free, or its holder set no expiry.
    pub remaining: Option<Duration>,
    /// How many callers are in its queue.
    pub waiters: u64,
    /// The last tick that was claimed under this name.
    pub last_run: Option<Run>,
}

/// Who keeps a lock taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    /// The stored value. Bytes that are not UTF-8 are replaced.
    pub token: String,
    /// The holder's host, unless it is foreign.
    pub host: Option<String>,
    /// The holder's process, unless it is foreign.
    pub pid: Option<u32>,
    /// In what way the lock is taken.
    pub state: HolderState,
}

words! {
    /// In what way a lock is taken.
    HolderState {
        /// By a lease.
        Held = "held",
        /// By code other than onelock.
        Foreign = "foreign",
        /// It was revoked, and stays taken until its expiry.
        Revoked = "revoked",
        /// It was released, and stays taken until its `min_hold` is over.
        MinHold = "min_hold",
    }
}

/// One run of a scheduled job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// The scheduled time.
    pub tick: SystemTime,
    /// The host that claimed it.
    pub host: Option<String>,
    /// The process that claimed it.
    pub pid: Option<u32>,
    /// When it was claimed, by Redis's clock.
    pub started: SystemTime,
    /// When it ended, by Redis's clock, if that is known.
    pub ended: Option<SystemTime>,
    /// How it ended.
    pub outcome: Outcome,
}

words! {
    /// How a run ended.
    Outcome {
        /// It has not.
        Running = "running",
        /// The job returned.
        Succeeded = "succeeded",
        /// The job raised an error.
        Failed = "failed",
        /// Its lease was lost, or its process ended first.
        Lost = "lost",
        /// Its lease was let go in a way that does not show whether the job succeeded, such as being dropped.
        Unknown = "unknown",
    }
}

impl Outcome {
    pub(crate) fn on_drop() -> Self {
        if std::thread::panicking() { Self::Failed } else { Self::Unknown }
    }
}

impl Holder {
    /// From a lock's value and the id behind it, which is the value again where none is known.
    pub(crate) fn read(value: &[u8], id: &[u8]) -> Self {
        let (token, (host, pid)) = (String::from_utf8_lossy(value).into_owned(), origin(id));
        let state = match token.as_str() {
            keys::REVOKED => HolderState::Revoked,
            keys::MIN_HOLD => HolderState::MinHold,
            _ if pid.is_some() => HolderState::Held,
            _ => HolderState::Foreign,
        };
        Self { token, host, pid, state }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.state, &self.host, self.pid) {
            (HolderState::Revoked, ..) => f.write_str("a revoked lease"),
            (HolderState::MinHold, ..) => f.write_str("the min_hold of a released lease"),
            (_, Some(host), Some(pid)) => write!(f, "{} (pid {pid})", host.escape_debug()),
            _ => f.write_str("another client"),
        }
    }
}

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

fn origin(id: &[u8]) -> (Option<String>, Option<u32>) {
    id::parse(id).map(|(_, host, pid)| (host.to_owned(), pid)).unzip()
}
