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
    /// `before` is the epoch millisecond of the tick that the record had until now. A repeat has none.
    Granted { fence: u64, tick: SystemTime, before: Option<u64> },
    /// Somebody has claimed this tick, in this run if that is known.
    Already(Option<RunRecord>),
    /// The last claim, by the id `by`, is for a time that lies `lead` in Redis's future.
    Ahead { lead: Duration, by: Vec<u8> },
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
            "granted" => {
                let (fence, tick) = (next(parts)?, from_epoch_millis(next(parts)?));
                Self::Granted { fence, tick, before: next::<i64>(parts)?.try_into().ok() }
            }
            "claimed" => Self::Already(next::<Option<Record>>(parts)?.and_then(RunRecord::read)),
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
    matches!(reply, Value::Int(1) | Value::BulkString(_))
}

pub(super) fn verdict(reply: Value) -> Result<Verdict, Failure> {
    Ok(match reply {
        Value::Int(1) => Ok(()),
        Value::Int(-1) => Err(LossReason::Revoked),
        _ => Err(LossReason::Gone),
    })
}

/// What came of putting a lock back.
pub(crate) enum Kept {
    Settled(Verdict),
    /// It holds a grant that may be about to be undone.
    Occupied,
}

impl Kept {
    pub(super) fn read(reply: Value) -> Result<Self, Failure> {
        if reply == Value::Int(2) { Ok(Self::Occupied) } else { verdict(reply).map(Self::Settled) }
    }
}

/// The holder that a call by name has met: the start of its id, or of the value that it stored.
pub(crate) struct Met(pub(super) Vec<u8>);

impl Met {
    pub(super) fn read(reply: Value) -> Result<Option<Self>, Failure> {
        Ok(match reply {
            Value::BulkString(holder) => (!holder.is_empty()).then_some(Self(holder)),
            reply => verdict(reply)?.ok().map(|()| Self(Vec::new())),
        })
    }

    /// `None` for a foreign holder.
    pub(crate) fn uuid(&self) -> Option<Uuid> {
        id::parse(&self.0).map(|(uuid, ..)| uuid)
    }
}

/// One run, as a job's record has it. Times are epoch milliseconds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RunRecord {
    pub tick: u64,
    pub by: Vec<u8>,
    pub started: u64,
    pub ended: Option<u64>,
    pub outcome: Outcome,
}

impl RunRecord {
    fn read((tick, by, started, ended, outcome): Record) -> Option<Self> {
        let outcome = outcome.as_deref().and_then(Outcome::from_word).unwrap_or(Outcome::Lost);
        Some(Self { tick: tick?, by: by?, started: started?, ended, outcome })
    }
}

type Record = (Option<u64>, Option<Vec<u8>>, Option<u64>, Option<u64>, Option<String>);

pub(super) fn lock_info(reply: Value) -> Result<LockInfo, Failure> {
    let (value, id, ms_left, waiters, record): (Option<Vec<u8>>, Option<Vec<u8>>, i64, u64, Record) =
        from_redis_value(reply)?;
    Ok(LockInfo {
        name: String::new(),
        last_run: RunRecord::read(record).map(|record| run(record, id.as_deref())),
        holder: value.zip(id).map(|(value, id)| Holder::read(&value, &id)),
        remaining: ms_left.try_into().ok().map(Duration::from_millis),
        waiters,
    })
}

fn run(RunRecord { tick, by, started, ended, outcome }: RunRecord, holder: Option<&[u8]>) -> Run {
    // A run that is recorded as running, but does not hold the lock, has died.
    let outcome = if outcome == Outcome::Running && holder != Some(&by) { Outcome::Lost } else { outcome };
    let ((host, pid), time) = (origin(&by), from_epoch_millis);
    Run { tick: time(tick), host, pid, started: time(started), ended: ended.map(time), outcome }
}
