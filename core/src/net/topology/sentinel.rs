//! Asks the Sentinels which server is the primary, and whether they could promote a replica.

use std::{collections::HashMap, time::Duration};

use futures_util::{StreamExt, future::try_join4, stream::FuturesUnordered};
use redis::{cmd, from_redis_value};

use super::replicas::Candidate;
use crate::{
    base::{address::Address, clock::Moment, error::Quoted, sync::Mutex},
    net::{
        io::{Failure, Role, Trouble},
        pool::Pool,
    },
};

/// How long the other Sentinels get once one has answered.
const STRAGGLERS: Duration = Duration::from_millis(200);

type Fields = HashMap<String, String>;

pub(super) struct Sentinels {
    service: String,
    known: Mutex<Known>,
}

struct Known {
    addresses: Vec<Address>,
    last: Option<Report>,
}

#[derive(Clone)]
pub(super) struct Report {
    pub primary: Address,
    pub candidates: Vec<Candidate>,
    epoch: u64,
}

/// One Sentinel's word.
struct Opinion {
    report: Report,
    sentinel: Address,
    replicas: Vec<Address>,
    peers: Vec<Address>,
}

impl Sentinels {
    pub(super) fn new(service: String, pool: &Pool) -> Self {
        Self { service, known: Mutex::new(Known { addresses: pool.config.location.seeds.clone(), last: None }) }
    }

    /// All are asked, since only the one that leads a failover knows of it at first. With none in reach the last report
    /// stands: if there was a replica to promote, grants still need it, and stop when it is promoted.
    pub(super) async fn ask(&self, pool: &Pool) -> Result<Report, Failure> {
        let addresses = self.known.lock().addresses.clone();
        let mut asks: FuturesUnordered<_> = addresses.iter().map(|address| self.opinion(pool, address)).collect();
        let (mut opinions, mut failure) = (Vec::new(), None);
        let has_report = self.known.lock().last.is_some();
        let mut limit = if has_report { Moment::now() + pool.config.patience() / 2 } else { Moment::NEVER };
        while let Some(Some(answer)) = pool.background.until(limit, asks.next()).await {
            match answer {
                Ok(opinion) => {
                    opinions.push(opinion);
                    limit = limit.min(Moment::now() + STRAGGLERS);
                }
                Err(cause) => failure = failure.filter(|first: &Failure| !first.passes()).or(Some(cause)),
            }
        }

        let mut known = self.known.lock();
        let newest = opinions.iter().max_by_key(|opinion| opinion.report.epoch);
        let Some(newest) = newest.filter(|newest| {
            known.last.as_ref().is_none_or(|last| last.epoch <= newest.report.epoch)
                || opinions.len() * 2 > newest.peers.len() + 1
        }) else {
            return known
                .last
                .clone()
                .ok_or_else(|| failure.unwrap_or_else(|| Failure::passing("no Sentinel answered")));
        };
        let agreeing = opinions.iter().filter(|opinion| opinion.report.primary == newest.report.primary);
        let mut report = newest.report.clone();
        report.candidates = agreeing.flat_map(|opinion| opinion.report.candidates.clone()).collect();
        if opinions.len() * 2 <= newest.peers.len() + 1 {
            // A minority may be cut off along with the primary, and see replicas as down that the others promote.
            let all = newest.replicas.iter().map(|address| Candidate { address: address.clone(), presumed: true });
            report.candidates = all.collect();
        }
        report.candidates.sort_by_cached_key(|candidate| (candidate.address.to_string(), !candidate.presumed));
        report.candidates.dedup_by(|later, first| later.address == first.address);
        // The Sentinel that was asked and the peers that it names are all of them, each once. Seeds stay as a way back.
        let mut all = vec![newest.sentinel.clone()];
        all.extend(newest.peers.iter().cloned());
        if opinions.len() * 2 <= all.len() {
            all.extend(
                pool.config.location.seeds.iter().filter(|seed| !all.contains(seed)).cloned().collect::<Vec<_>>(),
            );
        }
        *known = Known { addresses: all, last: Some(report.clone()) };
        Ok(report)
    }

    async fn opinion(&self, pool: &Pool, sentinel: &Address) -> Result<Opinion, Failure> {
        let ask = |what: &'static str| async move {
            pool.ask(Role::Sentinel, sentinel, cmd("SENTINEL").arg(what).arg(&self.service), pool.config.patience())
                .await
        };
        let answers = try_join4(ask("GET-MASTER-ADDR-BY-NAME"), ask("MASTER"), ask("REPLICAS"), ask("SENTINELS")).await;
        let (named, master, replicas, peers) = answers.map_err(|failure| self.explain(sentinel, failure))?;
        let (host, port): (String, u16) = from_redis_value(named)?;
        let primary = Address::reported(&host, port, sentinel);
        let master: Fields = from_redis_value(master)?;
        let address = |fields: &Fields| Some(Address::reported(fields.get("ip")?, number(fields, "port")?, sentinel));
        let mut replicas: Vec<Fields> = from_redis_value(replicas)?;
        replicas.retain(|replica| address(replica).as_ref() != Some(&primary));

        // While the primary is in doubt, a replica that calls itself a primary may be the one that takes over.
        let in_doubt = address(&master).as_ref() == Some(&primary)
            && flagged(&master, &["s_down", "o_down", "failover_in_progress"]);
        let down_after = number(&master, "down-after-milliseconds").unwrap_or(30_000);
        let open = replicas.iter().filter(|replica| in_doubt || !is_ruled_out(replica, down_after));
        let candidate =
            |replica| Some(Candidate { address: address(replica)?, presumed: in_doubt || looks_ready(replica) });
        let candidates = open.filter_map(candidate).collect();
        Ok(Opinion {
            report: Report { primary, candidates, epoch: number(&master, "config-epoch").unwrap_or_default() },
            sentinel: sentinel.clone(),
            replicas: replicas.iter().filter_map(address).collect(),
            peers: from_redis_value::<Vec<Fields>>(peers)?.iter().filter_map(address).collect(),
        })
    }

    fn explain(&self, sentinel: &Address, failure: Failure) -> Failure {
        let message = &failure.message;
        if message.contains("No such master") {
            Failure::new(
                Trouble::Refused,
                format_args!("the Sentinel at {sentinel} knows no primary named {}", Quoted(&self.service)),
            )
        } else if message.contains("unknown command") {
            Failure::new(Trouble::Invalid, format_args!("{sentinel} is no Sentinel; for a data server use redis://"))
        } else if message.contains("NOAUTH") {
            Failure::new(
                Trouble::Refused,
                format_args!("the Sentinel at {sentinel} needs a password; set sentinel_password"),
            )
        } else {
            failure
        }
    }
}

/// Sentinel's own test for a candidate, less "disconnected": it drops its links to each server that it reconfigures.
fn is_ruled_out(replica: &Fields, down_after_ms: i64) -> bool {
    flagged(replica, &["s_down", "o_down"])
        || number(replica, "slave-priority") == Some(0)
        || number(replica, "master-link-down-time").is_some_and(|ms: i64| ms > down_after_ms * 11)
}

/// Whether the Sentinel reaches it and has seen it replicate. After a failover it lists the old primary as a healthy
/// replica, with no run id, until that has been silent for as long again.
fn looks_ready(replica: &Fields) -> bool {
    !flagged(replica, &["disconnected"])
        && replica.get("runid").is_some_and(|id| !id.is_empty())
        && replica.get("role-reported").is_some_and(|role| role == "slave")
        && number(replica, "master-link-down-time").is_some_and(|ms: i64| ms >= 0)
}

fn flagged(fields: &Fields, flags: &[&str]) -> bool {
    fields.get("flags").is_some_and(|set| set.split(',').any(|flag| flags.contains(&flag)))
}

fn number<T: std::str::FromStr>(fields: &Fields, name: &str) -> Option<T> {
    fields.get(name)?.parse().ok()
}
