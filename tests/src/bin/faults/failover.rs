//! The faults that replace a primary. None of them tells the old one: that is left to the Sentinels or the Cluster.

use std::thread::sleep;
use std::time::Duration;

use onelock_testbed::{Deployment, Server, wait_until};

use crate::run::{NOTICING_A_REPLICA, SLOT};

/// The primary that has the workers' locks, and its replicas.
pub struct Shard<'a> {
    deployment: &'a Deployment,
    pub primary: &'a Server,
    pub replicas: Vec<&'a Server>,
}

impl<'a> Shard<'a> {
    pub fn of(deployment: &'a Deployment) -> Self {
        let primary = deployment.primary_for(SLOT);
        Self { deployment, primary, replicas: deployment.replicas_of(primary) }
    }

    /// Harms the primary until it has been replaced.
    pub fn replace(&self, harm: impl Fn(&Server), mend: fn(&Server)) {
        harm(self.primary);
        self.await_successor();
        mend(self.primary);
    }

    /// On a busy machine the Sentinels can give up halfway and keep the old primary. They are then asked again.
    pub fn fail_over(&self) {
        for _ in 0..3 {
            self.deployment.fail_over(self.primary);
            wait_until("the failover to end", || self.has_successor() || self.deployment.is_settled());
            if self.has_successor() {
                return;
            }
            sleep(NOTICING_A_REPLICA);
        }
        panic!("the primary on port {} was not replaced", self.primary.port());
    }

    /// Promotes a Cluster's replica by `FORCE` or `TAKEOVER`, while the rest of the shard is slow to hear of it.
    pub fn force(&self, replica: &Server, how: &str) {
        let others = || self.replicas.iter().chain([&self.primary]).filter(|node| node.port() != replica.port());
        others().for_each(|node| node.miss_announcements(true));
        replica.force_failover(how);
        sleep(Duration::from_millis(200));
        others().for_each(|node| node.miss_announcements(false));
        self.await_successor();
    }

    /// Bars a Cluster's replica from promotion, or lets it stand again, and waits until every node knows.
    pub fn bar(&self, replica: &Server, barred: bool) {
        replica.run(&["CONFIG", "SET", "cluster-replica-no-failover", if barred { "yes" } else { "no" }]);
        let knows = |node: &Server| node.query::<String>(&["CLUSTER", "NODES"]).contains("nofailover") == barred;
        wait_until("the Cluster to hear of it", || self.deployment.servers().iter().all(knows));
    }

    /// Restarts every server with its data, as an upgrade does: the replicas, then the primary after a failover.
    pub fn restart_in_turn(&self, pause: Duration) {
        for replica in &self.replicas {
            replica.restart_with_data();
            self.deployment.settle();
        }
        sleep(NOTICING_A_REPLICA);
        self.fail_over();
        sleep(pause);
        self.primary.restart_with_data();
        self.deployment.settle();
        for sentinel in self.deployment.sentinels() {
            sentinel.restart();
            self.deployment.settle();
        }
    }

    fn await_successor(&self) {
        self.deployment.await_promotion(&self.replicas);
        self.replicas.iter().for_each(|replica| replica.mend_replication());
        wait_until("the failover to end", || self.has_successor());
    }

    /// Whether a replica has been promoted and the others follow it.
    fn has_successor(&self) -> bool {
        let elected = self.deployment.primaries();
        let new = self.replicas.iter().find(|replica| elected.iter().any(|new| new.port() == replica.port()));
        new.is_some_and(|new| self.replicas.iter().all(|other| other.port() == new.port() || other.follows(new)))
    }
}
