//! The default rule: wait for every replica that INFO shows current, and for at least one while there is a replica
//! that could be promoted. INFO alone cannot tell a dead replica from a live one that is cut off.

use std::time::Duration;

use futures_util::future::join_all;
use redis::{InfoDict, cmd, from_redis_value};

use super::is_denial;
use crate::{
    base::{address::Address, clock::millis},
    net::{
        io::{Failure, Role, Trouble},
        pool::Pool,
    },
};

/// How long a server other than the primary gets for its answer. It may well be dead, and grants may be waiting.
pub(super) const ASIDE: Duration = Duration::from_millis(200);
/// Redis 6.2 gives the time since 1970 for a link that has never been up. Later versions give -1.
const NEVER_UP_SECONDS: i64 = 1_000_000_000;

/// A replica that the Sentinels or the Cluster have not ruled out for a failover.
#[derive(Clone)]
pub(super) struct Candidate {
    pub address: Address,
    /// Whether it counts unless it says otherwise itself. Their word can be ten seconds old, so its own comes first.
    pub presumed: bool,
}

/// The replicas as their primary lists them.
#[derive(Default)]
struct Listing {
    current: u32,
    syncing: Vec<Address>,
}

/// `candidates` is awaited only when no replica is current.
pub(super) async fn needed(
    pool: &Pool,
    primary: &Address,
    candidates: impl Future<Output = Result<Vec<Candidate>, Failure>>,
) -> Result<u32, Failure> {
    let listing = match info(pool, primary, "replication", pool.config.patience()).await {
        Ok(info) if is_replica(&info) => {
            pool.abandon(primary);
            return Err(Failure::new(Trouble::ReadOnly, format_args!("Redis at {primary} is a read-only replica")));
        }
        Ok(info) => Listing::read(&info, primary),
        Err(failure) if is_denial(&failure) => {
            Listing { current: count_by_waiting(pool, primary).await?, ..Listing::default() }
        }
        Err(failure) => return Err(failure),
    };
    if listing.current > 0 {
        return Ok(listing.current);
    }
    let verdicts = candidates.await?.into_iter().map(|candidate| {
        let syncing = listing.syncing.contains(&candidate.address);
        async move { counts(info(pool, &candidate.address, "default", ASIDE).await.ok(), syncing, candidate.presumed) }
    });
    Ok(join_all(verdicts).await.contains(&true).into())
}

pub(super) async fn info(
    pool: &Pool,
    server: &Address,
    section: &str,
    patience: Duration,
) -> Result<InfoDict, Failure> {
    Ok(from_redis_value(pool.ask(Role::Probe, server, cmd("INFO").arg(section), patience).await?)?)
}

fn is_replica(info: &InfoDict) -> bool {
    info.get::<String>("role").is_some_and(|role| role == "slave")
}

impl Listing {
    fn read(info: &InfoDict, primary: &Address) -> Self {
        let written = info.get::<u64>("master_repl_offset").is_some_and(|offset| offset > 0);
        let mut listing = Self::default();
        for line in (0..).map_while(|index| info.get::<String>(&format!("slave{index}"))) {
            let field = |name: &str| line.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
            // A replica that is loading its snapshot shows as online, but has acknowledged nothing.
            if field("state") != Some("online") || (written && field("offset") == Some("0")) {
                let address = field("ip").zip(field("port").and_then(|port| port.parse().ok()));
                listing.syncing.extend(address.map(|(host, port)| Address::reported(host, port, primary)));
            } else if matches!(field("lag"), Some("0" | "1")) {
                listing.current += 1;
            }
        }
        listing
    }
}

/// Whether a grant must wait for a candidate, given its `own` INFO if it answered. One that has yet to sync cannot
/// acknowledge for a long time, and lacks the earlier grants anyway.
fn counts(own: Option<InfoDict>, listed_as_syncing: bool, presumed: bool) -> bool {
    // A Cluster replica that has restarted calls itself a primary until it has loaded its data.
    if own.as_ref().is_some_and(|own| own.get("loading") == Some(1)) {
        return false;
    }
    let Some(own) = own.filter(is_replica) else { return presumed && !listed_as_syncing };
    // Only the primary is believed about a sync: a replica that is cut off in the middle of one goes on reporting it.
    own.get::<i64>("master_link_down_since_seconds")
        .is_none_or(|down| (0..NEVER_UP_SECONDS).contains(&down) && !listed_as_syncing)
}

/// Where INFO is denied: a WAIT that cannot be met answers, at its timeout, with the replicas that are current.
async fn count_by_waiting(pool: &Pool, primary: &Address) -> Result<u32, Failure> {
    let mut wait = cmd("WAIT");
    wait.arg(i32::MAX).arg(millis(pool.config.wait_slice() / 4));
    match pool.ask(Role::Probe, primary, &mut wait, pool.config.patience()).await {
        Ok(count) => Ok(from_redis_value(count)?),
        Err(failure) if is_denial(&failure) => {
            let advice = "allow +info and +wait so that grants reach replicas, or set replicas=0";
            Err(Failure::new(Trouble::Refused, format_args!("{}; {advice}", failure.message)))
        }
        Err(failure) => Err(failure),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_tells_current_replicas_from_lagging_and_syncing_ones() {
        let info = InfoDict::new(
            "slave0:ip=a,port=1,state=online,offset=90,lag=1
slave1:ip=a,port=2,state=online,offset=50,lag=2
slave2:ip=a,port=3,state=online,offset=0,lag=0
slave3:ip=a,port=4,state=wait_bgsave,offset=0,lag=0
master_repl_offset:90",
        );
        let listing = Listing::read(&info, &Address::Unix("primary".into()));
        let syncing: Vec<_> = listing.syncing.iter().map(Address::to_string).collect();
        assert_eq!((listing.current, syncing.join(" ").as_str()), (1, "a:3 a:4"));
    }

    #[test]
    fn a_candidates_own_word_comes_before_what_is_presumed() {
        const CUT: &str = "role:slave\nmaster_link_down_since_seconds:3";
        for (own, syncing, presumed, expected) in [
            (None, false, true, true),
            (None, false, false, false),
            (None, true, true, false),
            (Some("role:master"), false, true, true),
            (Some("role:master"), false, false, false),
            (Some("role:slave\nmaster_link_status:up"), true, false, true),
            (Some("role:master\nloading:1"), false, true, false),
            (Some(CUT), false, false, true),
            (Some(CUT), true, true, false),
            (Some("role:slave\nmaster_link_down_since_seconds:3\nmaster_sync_in_progress:1"), false, true, true),
            (Some("role:slave\nmaster_link_down_since_seconds:-1"), false, true, false),
            (Some("role:slave\nmaster_link_down_since_seconds:1790000000"), false, true, false),
        ] {
            assert_eq!(counts(own.map(InfoDict::new), syncing, presumed), expected, "{own:?} {syncing} {presumed}");
        }
    }
}
