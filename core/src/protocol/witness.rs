//! The witness: a key whose loss shows that a primary has lost its data.

use std::time::Duration;

use redis::{InfoDict, Value, cmd, from_redis_value};

use super::{Op, WitnessKeys, ledger::Entry, scripts, tick_terms::KEPT_WITH_NO_PERIOD};
use crate::{
    base::clock::millis,
    net::io::{Request, Script},
};

/// How long a witness lasts once no client uses it.
const KEPT: Duration = Duration::from_secs(14 * 24 * 3600);

/// Stored as "<stamp> <grace ms> <server> <starter> <1 after a test's flush, else 0>".
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Witness {
    /// The microsecond at which it was written, by Redis's clock. It tells one witness from another.
    pub stamp: u64,
    pub grace: Duration,
    /// See [`Facts::server`]. "-" if its starter could not tell.
    pub server: String,
    /// The process that wrote it.
    pub starter: String,
    /// Whether that process took the loss for its own test's flush.
    pub is_reset: bool,
    pub has_ledger: bool,
}

impl Witness {
    fn parse(text: &str, has_ledger: bool) -> Option<Self> {
        let [stamp, grace, server, starter, is_reset, ..] = text.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (stamp, grace) = (stamp.parse().ok()?, Duration::from_millis(grace.parse().ok()?));
        Some(Self {
            stamp,
            grace,
            server: server.into(),
            starter: starter.into(),
            is_reset: is_reset == "1",
            has_ledger,
        })
    }

    /// The microsecond at which its grace ends, by Redis's clock.
    pub(crate) fn grace_ends(&self) -> u64 {
        self.stamp.saturating_add(millis(self.grace).saturating_mul(1000))
    }
}

/// What INFO says about how a server could lose data.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Facts {
    /// The start of its run id and its replication id. They change with a restart and with a promotion.
    pub server: String,
    pub may_evict: bool,
    /// How often it was flushed. `None` if it has evicted keys, or does not say.
    pub flushes: Option<u64>,
    /// How long it has run, or zero if it was promoted.
    pub primary_for: Duration,
}

impl Facts {
    fn read(info: &InfoDict) -> Option<Self> {
        let text = |field: &str| info.get::<String>(field);
        let id = |field: &str| {
            text(field).map(|id| id.chars().filter(char::is_ascii_alphanumeric).take(12).collect::<String>())
        };
        let calls = |command| text(command)?.split(',').next()?.strip_prefix("calls=")?.parse::<u64>().ok();
        let flushes = ["cmdstat_flushall", "cmdstat_flushdb", "cmdstat_swapdb"].into_iter().filter_map(calls).sum();
        let was_promoted = text("master_replid2").is_none_or(|id| id.bytes().any(|digit| digit != b'0'));
        // The script has just called INFO, so that count is there if any are.
        let counts_all = info.get("evicted_keys") == Some(0) && text("cmdstat_info").is_some();
        Some(Self {
            server: id("run_id")? + &id("master_replid").unwrap_or_default(),
            may_evict: text("maxmemory_policy").as_deref() != Some("noeviction")
                && info.get("maxmemory") != Some(0_u64),
            flushes: counts_all.then_some(flushes),
            primary_for: Duration::from_secs(info.get("uptime_in_seconds").filter(|_| !was_promoted).unwrap_or(0)),
        })
    }
}

/// A server at one instant.
#[derive(Clone, Debug, Default)]
pub(crate) struct Look {
    pub witness: Option<Witness>,
    /// The witness as it is stored, even if it cannot be read.
    pub text: String,
    /// Microseconds, by Redis's clock.
    pub now: u64,
    /// `None` if INFO is denied.
    pub facts: Option<Facts>,
}

pub(crate) fn look(keys: &WitnessKeys) -> Op<Look> {
    let mut request = call(&scripts::LOOK, keys);
    request.command.arg(millis(KEPT)).arg(millis(KEPT_WITH_NO_PERIOD));
    Op::new(keys.slot, request, |reply| {
        let (text, has_ledger, now, info): (Option<String>, bool, u64, Option<InfoDict>) = from_redis_value(reply)?;
        let text = text.unwrap_or_default();
        Ok(Look { witness: Witness::parse(&text, has_ledger), text, now, facts: info.as_ref().and_then(Facts::read) })
    })
}

/// Replaces what `look` found with `new`, whose stamp Redis chooses. Gives that, or 0 if another client came first.
pub(crate) fn start(keys: &WitnessKeys, look: &Look, new: &Witness) -> Op<u64> {
    let rest = format!("{} {} {} {}", millis(new.grace), new.server, new.starter, u8::from(new.is_reset));
    let mut request = call(&scripts::START, keys);
    request.command.arg(&look.text).arg(rest).arg(new.has_ledger).arg(millis(KEPT));
    Op::new(keys.slot, request, |reply| Ok(from_redis_value(reply)?))
}

/// The cheapest question that shows whether `witness` is still there.
pub(crate) fn confirm(keys: &WitnessKeys, witness: &Witness) -> Op<Entry> {
    if witness.has_ledger {
        let read = |reply| Ok(if reply == Value::Nil { Entry::Changed } else { Entry::NotAsked });
        return Op::new(keys.slot, cmd("ZSCORE").arg(&keys.ledger).arg(format!("w {}", witness.stamp)), read);
    }
    Op::new(keys.slot, cmd("GET").arg(&keys.witness), |reply| {
        let Value::BulkString(text) = reply else { return Ok(Entry::Changed) };
        let stamp =
            text.split(|&byte| byte == b' ').next().and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        Ok(stamp.map_or(Entry::Changed, Entry::NoLedger))
    })
}

/// A fact about a witness that must outlast a flush. It is kept as a script, since a flush leaves those alone.
#[derive(Clone, Copy)]
pub(crate) enum Flag {
    /// Its starter set this. If it is gone, then so may the other be.
    Started,
    /// Another process uses it.
    Shared,
}

impl Flag {
    fn script(self, stamp: u64) -> String {
        format!("-- onelock flag\nreturn {{{}, '{stamp}'}}", self as u8)
    }

    pub(crate) fn set(self, keys: &WitnessKeys, stamp: u64) -> Op<()> {
        Op::new(keys.slot, cmd("EVAL").arg(self.script(stamp)).arg(1).arg(&keys.witness), |_| Ok(()))
    }

    /// Fails with NOSCRIPT if it is not set.
    pub(crate) fn get(self, keys: &WitnessKeys, stamp: u64) -> Op<()> {
        let script = redis::Script::new(&self.script(stamp));
        Op::new(keys.slot, cmd("EVALSHA").arg(script.get_hash()).arg(1).arg(&keys.witness), |_| Ok(()))
    }
}

fn call(script: &'static Script, keys: &WitnessKeys) -> Request {
    let mut request = script.call(2);
    request.command.arg(&keys.witness).arg(&keys.ledger);
    request
}
