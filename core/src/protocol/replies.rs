//! What the scripts answer, and the notices that they publish.

use std::time::{Duration, SystemTime};

use redis::{FromRedisValue, Value, from_redis_value};
use uuid::Uuid;

use crate::{
    base::{Holder, LockInfo, LossReason, Outcome, Run, clock::from_epoch_millis, id, records::origin},
    net::io::Failure,
};

/// The reply to an acquire.
pub(crate) enum Asked {
    Granted { fence: u64 },
    Taken(Standing),
}

impl Asked {
    pub(super) fn is_granted(reply: &Value) -> bool {
        matches!(reply, Value::Int(_))
    }

    pub(super) fn read(reply: Value) -> Result<Self, Failure> {
        Ok(if Self::is_granted(&reply) {
            Self::Granted { fence: from_redis_value(reply)? }
        } else {
            Self::Taken(Standing::read(reply)?)
        })
    }
}

/// Where an entry stands, and who has the lock that it waits for.
pub(crate) struct Standing {
    /// 0 if it is not queued.
    pub number: u64,
    /// Its id, or the value that it stored.
    pub holder: Vec<u8>,
    pub expires_in: Option<Duration>,
}

impl Standing {
    pub(super) fn read(reply: Value) -> Result<Self, Failure> {
        let reply: Vec<u8> = from_redis_value(reply)?;
        let (number, ms_left, holder) = fields(&reply).ok_or_else(|| Failure::garbled("no place in the queue"))?;
        Ok(Self { number, holder: holder.into(), expires_in: ms_left.try_into().ok().map(Duration::from_millis) })
    }
}

/// Tells a waiter that the lock was handed to its entry with that number.
#[derive(Clone, Copy)]
pub(crate) struct Notice {
    pub number: u64,
    pub fence: u64,
}

impl Notice {
    /// It names no entry, so it can only make a waiter ask again.
    pub(crate) const ASK_AGAIN: Self = Self { number: 0, fence: 0 };

    /// Reads "<entry number> <fence> <id>", and also gives the waiter.
    pub(crate) fn read(payload: &[u8]) -> Option<(Uuid, Self)> {
        let (number, fence, id) = fields(payload)?;
        Some((id::parse(id)?.0, Self { number, fence: fence.try_into().ok()? }))
    }
}

/// Splits "<entry number> <integer> <the rest>".
fn fields(bytes: &[u8]) -> Option<(u64, i64, &[u8])> {
    let mut words = bytes.splitn(3, |&byte| byte == b' ');
    // Redis and Lua write some large numbers with an exponent.
    let mut number = || str::from_utf8(words.next()?).ok()?.parse::<f64>().ok();
    Some((number()? as u64, number()? as i64, words.next()?))
}

/// The reply to the claim of a tick.
#[derive(Debug, PartialEq)]
pub(crate) enum Claimed {
    Granted {
        fence: u64,
        tick: SystemTime,
    },
    /// Somebody has claimed this tick.
    Already,
    /// The last claim, by the id `by`, is for a time that lies `lead` in Redis's future.
    Ahead {
        lead: Duration,
        by: Vec<u8>,
    },
    /// The gap after the last run ends this soon.
    Early(Duration),
    /// The lock is taken.
    Running,
    /// Redis's time, which is out of bounds.
    Skew(SystemTime),
}

impl Claimed {
    pub(super) fn is_granted(reply: &Value) -> bool {
        matches!(reply.as_sequence(), Some([Value::BulkString(word), ..]) if word == b"granted")
    }

    pub(super) fn read(reply: Value) -> Result<Self, Failure> {
        fn next<T: FromRedisValue>(parts: &mut impl Iterator<Item = Value>) -> Result<T, Failure> {
            Ok(from_redis_value(parts.next().unwrap_or(Value::Nil))?)
        }
        let parts = &mut from_redis_value::<Vec<Value>>(reply)?.into_iter();
        Ok(match next::<String>(parts)?.as_str() {
            "granted" => Self::Granted { fence: next(parts)?, tick: from_epoch_millis(next(parts)?) },
            "claimed" => Self::Already,
            "ahead" => Self::Ahead { lead: Duration::from_millis(next(parts)?), by: next(parts)? },
            "early" => Self::Early(Duration::from_millis(next(parts)?)),
            "running" => Self::Running,
            "skew" => Self::Skew(from_epoch_millis(next(parts)?)),
            _ => return Err(Failure::garbled("no answer to a claim")),
        })
    }
}

/// Whether the lock was the caller's, and if not, why.
pub(crate) type Verdict = Result<(), LossReason>;

pub(super) fn is_ours(reply: &Value) -> bool {
    matches!(reply, Value::Int(1))
}

pub(super) fn verdict(reply: Value) -> Result<Verdict, Failure> {
    Ok(match reply {
        Value::Int(1) => Ok(()),
        Value::Int(-1) => Err(LossReason::Revoked),
        _ => Err(LossReason::Gone),
    })
}

/// Stands for the holder that a lock was taken from.
pub(crate) struct Digest(pub(super) String);

impl Digest {
    pub(super) fn read(reply: Value) -> Result<Option<Self>, Failure> {
        let digest: String = from_redis_value(reply)?;
        Ok((!digest.is_empty()).then_some(Self(digest)))
    }
}

type Record = (Option<u64>, Option<Vec<u8>>, Option<u64>, Option<u64>, Option<String>);

pub(super) fn lock_info(reply: Value) -> Result<LockInfo, Failure> {
    let (value, id, ms_left, waiters, record): (Option<Vec<u8>>, Option<Vec<u8>>, i64, u64, Record) =
        from_redis_value(reply)?;
    Ok(LockInfo {
        name: String::new(),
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
