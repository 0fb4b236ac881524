use redis::Value;

use crate::server::ADMIN;
use crate::{Deployment, Server, cluster, wait_until};

/// One Cluster slot on its way to another primary, a step at a time.
pub struct Migration<'a> {
    cluster: &'a Deployment,
    slot: String,
    /// The primary that gives the slot up.
    pub source: &'a Server,
    /// The primary that takes it.
    pub target: &'a Server,
}

impl<'a> Migration<'a> {
    /// Marks the slot of `key` as migrating. No key moves yet.
    pub fn begin(cluster: &'a Deployment, key: &str) -> Self {
        let source = cluster.primary_for(key);
        let target = cluster.primaries().into_iter().find(|other| other.port() != source.port()).expect("a primary");
        let slot = source.query::<u16>(&["CLUSTER", "KEYSLOT", key]).to_string();
        target.run(&["CLUSTER", "SETSLOT", &slot, "IMPORTING", &cluster::id(source)]);
        source.run(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &cluster::id(target)]);
        Self { cluster, slot, source, target }
    }

    /// Moves one key, if it is still on the source.
    pub fn move_key(&self, key: &str) {
        let (host, port) = (self.target.address().ip().to_string(), self.target.port().to_string());
        self.source.run(&["MIGRATE", &host, &port, "", "0", "60000", "AUTH2", ADMIN, ADMIN, "KEYS", key]);
    }

    /// Moves the remaining keys, and gives the slot to the target.
    pub fn finish(self) {
        wait_until("the slot's keys to move", || {
            let keys: Vec<String> = self.source.query(&["CLUSTER", "GETKEYSINSLOT", &self.slot, "100"]);
            keys.iter().for_each(|key| self.move_key(key));
            keys.is_empty()
        });
        let assign = ["CLUSTER", "SETSLOT", &self.slot, "NODE", &cluster::id(self.target)];
        self.target.run(&assign);
        for primary in self.cluster.primaries() {
            wait_until("the slot to change hands", || primary.try_query::<Value>(&assign).is_ok());
        }
    }
}
