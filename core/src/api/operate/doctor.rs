//! Checks what the promises rest on.

mod verdict;

use std::{
    collections::HashMap,
    time::{Duration, Instant, SystemTime},
};

use redis::{Cmd, FromRedisValue, InfoDict, Value, cmd, from_redis_value};

use self::verdict::{Verdict, clock, eviction, fine, latency, persistence, replicas, unknown};
use crate::{
    api::{Client, blocking},
    base::{LockOptions, Result, address::Address, clock::to_epoch_millis, words::words},
    engine::Engine,
    net::io::{Failure, Role, Trouble, block_on},
    protocol::keys::Keys,
};

/// The result of one check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The primary that it is about.
    pub server: String,
    /// `connection`, `eviction`, `persistence`, `replicas`, `clock`, `latency`, `permissions` or `lock`.
    pub check: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// What was found.
    pub message: String,
    /// What to change, unless all is well.
    pub advice: Option<String>,
}

words! {
    /// How much a [`Finding`] matters.
    Severity {
        /// All is well.
        Ok = "ok",
        /// Locks work, but something could be better or could not be checked.
        Note = "note",
        /// Locks do not work, or can be lost.
        Problem = "problem",
    }
}

impl Client {
    /// Checks each primary's settings, permissions, clock and latency, and takes a trial lock there.
    /// It fails only if no primary can be reached.
    pub async fn doctor(&self) -> Result<Vec<Finding>> {
        let engine = &*self.engine()?;
        let mut nodes = engine.transport.topology.primaries().await?;
        nodes.sort_by_key(|node| node.address.to_string());
        let (mut findings, mut unreached) = (Vec::new(), 0);
        for node in &nodes {
            let verdicts = match (Patient { client: self, engine, address: &node.address }).examine().await {
                Ok(verdicts) => verdicts,
                Err(failure) if unreached + 1 == nodes.len() => return Err(failure.into()),
                Err(failure) => {
                    unreached += 1;
                    vec![("connection", Severity::Problem.because(&*failure.message, "make it reachable from here"))]
                }
            };
            findings.extend(verdicts.into_iter().map(|(check, (severity, message, advice))| Finding {
                server: node.address.to_string(),
                check,
                severity,
                message,
                advice,
            }));
        }
        Ok(findings)
    }
}

impl blocking::Client {
    /// Checks each primary's settings, permissions, clock and latency, and takes a trial lock there.
    pub fn doctor(&self) -> Result<Vec<Finding>> {
        block_on(self.as_async().doctor())
    }
}

/// Each command that the scripts use, in a form that changes nothing. `K` is a key that does not exist. Redis checks
/// permission before it finds HSET's odd argument.
const NEEDED: &str = "EVAL return 0, EVALSHA 0 0, TIME, GET K, SET K 0 XX, DEL K, EXISTS K, PTTL K, PEXPIRE K 1, \
    HGET K 0, HMGET K 0, HSET K 0 0 0, HDEL K 0, ZADD K XX 0 0, ZREM K 0, ZSCORE K 0, ZMSCORE K 0, ZCOUNT K 0 0, \
    ZPOPMIN K, ZRANGE K 0 0, ZREMRANGEBYSCORE K 0 0";
/// Those that locks can do without, or need only with replicas. `C` is a channel that nobody listens to.
const WANTED: &str = "PUBLISH C 0, PUBSUB|NUMSUB C, INFO server, WAIT 0 1, SCAN 0 COUNT 1, STRLEN K";

struct Patient<'a> {
    client: &'a Client,
    engine: &'a Engine,
    address: &'a Address,
}

impl Patient<'_> {
    async fn examine(&self) -> Result<Vec<(&'static str, Verdict)>, Failure> {
        self.connect(Role::Probe).await?;
        let info: Option<InfoDict> = self.ask(&mut cmd("INFO")).await?;
        let saves: Option<HashMap<String, String>> = self.ask(cmd("CONFIG").arg("GET").arg("save")).await?;
        let snapshots = saves.and_then(|saves| saves.get("save").map(|save| !save.is_empty()));
        let judge = |check: &dyn Fn(&InfoDict) -> Verdict| info.as_ref().map_or_else(|| unknown("INFO"), check);
        let mut verdicts = vec![
            ("eviction", judge(&eviction)),
            ("persistence", judge(&|info| persistence(info, snapshots))),
            ("replicas", judge(&|info| replicas(info, self.engine.config().replicas))),
        ];
        let (round_trip, offset_ms) = self.time().await?;
        verdicts.push(("clock", offset_ms.map_or_else(|| unknown("TIME"), clock)));
        verdicts.push(("latency", latency(round_trip, self.engine.config().timeout)));
        if let Some(keys) = self.trial_keys() {
            verdicts.push(("permissions", self.permissions(&keys).await?));
            verdicts.push(("lock", self.trial(keys.name()).await));
        }
        Ok(verdicts)
    }

    async fn connect(&self, role: Role) -> Result<(), Failure> {
        let connection =
            self.engine.transport.pool.get(self.engine.background.reactor().clone(), role, self.address)?;
        connection.dialed().await;
        connection.ending().map_or(Ok(()), |(failure, _)| Err(failure))
    }

    /// `None` if the command is denied, or the service lacks it.
    async fn ask<T: FromRedisValue>(&self, command: &mut Cmd) -> Result<Option<T>, Failure> {
        match self.send(command).await {
            Ok(value) => Ok(Some(from_redis_value(value)?)),
            Err(failure) if failure.passes() || failure.message.contains("NOAUTH") => Err(failure),
            Err(_) => Ok(None),
        }
    }

    async fn send(&self, command: &mut Cmd) -> Result<Value, Failure> {
        self.engine.transport.pool.ask(Role::Probe, self.address, command, self.engine.config().timeout).await
    }

    /// The quickest of a few round trips, and how far Redis's clock was ahead in that one.
    async fn time(&self) -> Result<(Duration, Option<i64>), Failure> {
        let mut best = (Duration::MAX, None);
        for _ in 0..5 {
            let (sent, started) = (SystemTime::now(), Instant::now());
            let time: Option<(i64, i64)> = self.ask(&mut cmd("TIME")).await?;
            let took = started.elapsed();
            let ours = to_epoch_millis(sent + took / 2) as i64;
            best = best.min((took, time.map(|(seconds, micros)| seconds * 1000 + micros / 1000 - ours)));
        }
        Ok(best)
    }

    /// An unused name that this primary serves. There is none if the prefix's hash tag puts every lock elsewhere.
    fn trial_keys(&self) -> Option<Keys> {
        let (id, topology) = (uuid::Uuid::new_v4(), &self.engine.transport.topology);
        (0..100_000)
            .filter_map(|count| Keys::new(&self.engine.config().prefix, &format!("onelock:doctor:{id}:{count}")).ok())
            .find(|keys| topology.known(keys.slot).is_some_and(|node| node.address == *self.address))
    }

    async fn permissions(&self, keys: &Keys) -> Result<Verdict, Failure> {
        let (needed, mut wanted) = (self.denied(NEEDED, keys).await?, self.denied(WANTED, keys).await?);
        if let Err(failure) = self.connect(Role::Subscriber).await {
            wanted.extend(self.rule_for(failure, "SUBSCRIBE")?);
        }
        let (severity, message) = match (needed.is_empty(), wanted.is_empty()) {
            (true, true) => return Ok(fine("every command that onelock uses is allowed")),
            (true, false) => (Severity::Note, "commands for instant wake-ups, replicas or listing are denied"),
            (false, _) => (Severity::Problem, "commands or keys that locks need are denied"),
        };
        let mut rules = [needed, wanted].concat();
        rules.sort();
        rules.dedup();
        Ok(severity.because(message, format!("add to this user's ACL: {}", rules.join(" "))))
    }

    async fn denied(&self, lines: &str, keys: &Keys) -> Result<Vec<String>, Failure> {
        let channel = self.engine.config().channel("doctor");
        let mut rules = Vec::new();
        for line in lines.split(", ") {
            let mut command = Cmd::new();
            for word in line.split([' ', '|']) {
                match word {
                    "K" => command.arg(keys.owner()),
                    "C" => command.arg(&channel),
                    _ => command.arg(word),
                };
            }
            if let Err(failure) = self.send(&mut command).await {
                rules.extend(self.rule_for(failure, line.split(' ').next().unwrap_or(line))?);
            }
        }
        Ok(rules)
    }

    /// The ACL rule that would have let `command` through. Any other refusal shows that it did get through.
    fn rule_for(&self, failure: Failure, command: &str) -> Result<Option<String>, Failure> {
        let (prefix, says) = (&self.engine.config().prefix, |text| failure.message.contains(text));
        Ok(if failure.trouble == Trouble::Passing {
            return Err(failure);
        } else if says("permissions to run") || says("unknown command") {
            Some(format!("+{}", command.to_lowercase()))
        } else if says("NOPERM") {
            Some(if says("channel") { format!("&{prefix}onelock:*") } else { format!("~{prefix}*") })
        } else {
            None
        })
    }

    async fn trial(&self, name: &str) -> Verdict {
        let trial = async { self.client.acquire(name, &LockOptions::new()).await?.release().await };
        match trial.await {
            Ok(()) => fine("a trial lock was taken and released"),
            Err(error) => Severity::Problem.because(
                error.to_string().split_once("\": ").map_or(error.to_string(), |(_, cause)| cause.into()),
                "point the URL at a primary that this user can write to, with memory to spare and its replicas in reach",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_of_the_scripts_is_tried() {
        let tried: Vec<_> = [NEEDED, WANTED].iter().flat_map(|lines| lines.split([' ', '|', ','])).collect();
        for script in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/protocol/scripts")).unwrap() {
            for call in std::fs::read_to_string(script.unwrap().path()).unwrap().split("call('").skip(1) {
                let command = call.split('\'').next().unwrap();
                assert!(tried.contains(&command), "{command}");
            }
        }
    }
}
