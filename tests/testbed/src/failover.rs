//! Failovers that an operator asks for.

use std::time::{Duration, Instant};

use redis::Value;

use crate::{Deployment, SERVICE, Server, wait_for, wait_until};

/// The type of the Cluster packet in which a promoted replica announces itself.
const PONG: &str = "1";

impl Deployment {
    /// Waits until one of `replicas` has become a primary.
    pub fn await_promotion<'a>(&self, replicas: &[&'a Server]) -> &'a Server {
        wait_for("a promotion", || replicas.iter().copied().find(|replica| replica.is_primary()))
    }

    /// Waits until `server` is a primary, and most of the Sentinels name it if there are any.
    pub fn await_named(&self, server: &Server) {
        wait_until("the new primary to be named", || self.primaries().iter().any(|new| new.port() == server.port()));
    }

    /// Asks the Sentinels or the Cluster to replace `primary` while it runs, and returns the server that they promote.
    pub fn fail_over(&self, primary: &Server) -> &Server {
        let replicas = self.replicas_of(primary);
        match self.sentinels().iter().find(|sentinel| sentinel.is_up()) {
            Some(sentinel) => ask_until_promoted(sentinel, &["SENTINEL", "FAILOVER", SERVICE], &replicas),
            None => ask_until_promoted(replicas[0], &["CLUSTER", "FAILOVER"], &replicas),
        }
    }
}

impl Server {
    /// Promotes this Cluster replica without its primary's consent. `how` is `FORCE` or `TAKEOVER`.
    pub fn force_failover(&self, how: &str) {
        ask_until_promoted(self, &["CLUSTER", "FAILOVER", how], &[self]);
    }

    /// Makes this Cluster node miss the announcement of a promotion, so that it learns of it from later gossip.
    /// On loopback the news would otherwise arrive within a millisecond. Needs Redis 7.
    pub fn miss_announcements(&self, miss: bool) {
        self.run(&["DEBUG", "DROP-CLUSTER-PACKET-FILTER", if miss { PONG } else { "-1" }]);
    }
}

/// A request may be turned down, or given up, soon after an earlier failover.
fn ask_until_promoted<'a>(asked: &Server, request: &[&str], replicas: &[&'a Server]) -> &'a Server {
    let mut due = Instant::now();
    wait_for("a planned failover", || {
        let promoted = replicas.iter().copied().find(|replica| replica.is_primary());
        if promoted.is_none() && due <= Instant::now() && asked.try_query::<Value>(request).is_ok() {
            due = Instant::now() + Duration::from_secs(10);
        }
        promoted
    })
}
