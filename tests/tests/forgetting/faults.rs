//! The ways in which Redis forgets.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use onelock_testbed::{Deployment, Kind, SERVICE, Server, redis, wait_for, wait_until};

use crate::trial::{Fault, Scene};

pub struct EmptyRestart;

impl Fault for EmptyRestart {
    fn strike(&mut self, scene: &Scene) {
        scene.primary.restart();
    }

    fn mend(&mut self, scene: &Scene) {
        scene.deployment.settle();
    }
}

pub struct Flush;

impl Fault for Flush {
    fn strike(&mut self, scene: &Scene) {
        scene.deployment.primaries().iter().for_each(|primary| primary.run(&["FLUSHALL"]));
    }
}

#[derive(Default)]
pub struct OldSnapshot(Vec<u8>);

impl OldSnapshot {
    fn file(server: &Server) -> PathBuf {
        server.folder().join("dump.rdb")
    }

    pub fn of(server: &Server) -> Self {
        wait_for("a snapshot", || server.try_query::<()>(&["SAVE"]).ok());
        Self(fs::read(Self::file(server)).unwrap())
    }

    pub fn restart(&self, server: &Server) {
        server.kill();
        fs::write(Self::file(server), &self.0).unwrap();
        server.revive();
    }
}

impl Fault for OldSnapshot {
    fn prepare(&mut self, scene: &Scene) {
        *self = Self::of(scene.primary);
    }

    fn strike(&mut self, scene: &Scene) {
        self.restart(scene.primary);
    }

    fn mend(&mut self, scene: &Scene) {
        scene.deployment.settle();
    }
}

/// Fills the primary with cache entries that are read more often, and last longer, than anything of onelock's.
pub struct CacheLoad {
    policy: &'static str,
    written: Vec<String>,
}

impl CacheLoad {
    const ENTRY_BYTES: usize = 64 << 10;
    const ROOM_BYTES: u64 = 1 << 20;

    pub fn under(policy: &'static str) -> Self {
        Self { policy, written: Vec::new() }
    }

    fn write_an_entry(&mut self, scene: &Scene) {
        let key = scene.set.name(&format!("cache{}-{}", self.written.len(), scene.group));
        let mut requests = redis::pipe();
        requests.cmd("SETRANGE").arg(&key).arg(Self::ENTRY_BYTES).arg("x");
        requests.cmd("EXPIRE").arg(&key).arg(365 * 24 * 3600).cmd("TOUCH").arg(vec![&key; 300]);
        requests.exec(&mut scene.primary.connect()).unwrap();
        self.written.push(key);
    }

    /// Whether a lease's lock and a finished job's record have both gone.
    fn has_evicted(scene: &Scene) -> bool {
        let keys = scene.primary.keys();
        let name = |kind| scene.set.name(&format!("{kind}-{}", scene.group));
        let lacks_record = |kind| !keys.iter().any(|key| key.ends_with(&format!(":tick:{}", name(kind))));
        ["plain", "token", "unrenewed"].into_iter().any(|kind| !keys.contains(&name(kind)))
            && ["cron", "every", "tick", "delay"].into_iter().any(lacks_record)
    }

    /// It must come before any client, which looks at the policy only now and then.
    pub fn limit(&self, server: &Server) {
        server.run(&["CONFIG", "SET", "repl-backlog-size", "16384"]);
        server.run(&["CONFIG", "SET", "maxmemory-policy", self.policy]);
        server.run(&["CONFIG", "SET", "maxmemory", "1gb"]);
    }
}

fn number(server: &Server, field: &str) -> u64 {
    server.info(field).unwrap().parse().unwrap()
}

impl Fault for CacheLoad {
    fn strike(&mut self, scene: &Scene) {
        let (primary, evicted) = (scene.primary, number(scene.primary, "evicted_keys"));
        primary.run(&["CONFIG", "SET", "maxmemory", &(number(primary, "used_memory") + Self::ROOM_BYTES).to_string()]);
        wait_until("locks and records to be evicted", || {
            (0..4).for_each(|_| self.write_an_entry(scene));
            Self::has_evicted(scene)
        });
        assert!(number(primary, "evicted_keys") > evicted);
    }

    fn may_end_leases(&self) -> bool {
        true
    }

    fn go_on(&mut self, scene: &Scene) {
        for _ in 0..10 {
            self.write_an_entry(scene);
            thread::sleep(Duration::from_millis(100));
        }
    }

    fn mend(&mut self, scene: &Scene) {
        self.limit(scene.primary);
        redis::cmd("DEL").arg(std::mem::take(&mut self.written)).exec(&mut scene.primary.connect()).unwrap();
    }
}

/// Kills the primary, and waits until `replica` has taken its place.
fn promote(scene: &Scene, replica: &Server) {
    scene.primary.kill();
    if scene.deployment.kind() == Kind::Cluster {
        // A Cluster does not by itself promote a replica whose link has been down for long.
        replica.force_failover("FORCE");
    }
    scene.deployment.await_promotion(&[replica]);
}

/// The replica acknowledges every grant, and then comes back from an old snapshot with no link to its primary.
#[derive(Default)]
pub struct StaleReplica {
    snapshot: OldSnapshot,
    /// Whether the old primary stays up, and goes on answering.
    is_planned: bool,
}

impl StaleReplica {
    pub fn in_a_planned_failover() -> Self {
        Self { is_planned: true, ..Self::default() }
    }
}

impl Fault for StaleReplica {
    fn prepare(&mut self, scene: &Scene) {
        self.snapshot = OldSnapshot::of(scene.deployment.replicas_of(scene.primary)[0]);
    }

    fn strike(&mut self, scene: &Scene) {
        let replica = scene.deployment.replicas_of(scene.primary)[0];
        replica.configure("masterauth wrong");
        self.snapshot.restart(replica);
        if self.is_planned {
            scene.deployment.await_named(scene.deployment.fail_over(scene.primary));
        } else {
            promote(scene, replica);
        }
    }
}

/// The only replica is cut off, and the Sentinels hide it from clients, who therefore wait for no replica.
pub struct UnannouncedReplica;

impl UnannouncedReplica {
    /// It must come before any client, which would remember the replica.
    pub fn hide(deployment: &Deployment) {
        let replica = &deployment.servers()[1];
        replica.run(&["CONFIG", "SET", "replica-announced", "no"]);
        replica.cut_replication();
        for sentinel in deployment.sentinels() {
            let listed = || sentinel.query::<Vec<redis::Value>>(&["SENTINEL", "REPLICAS", SERVICE]);
            wait_until("the Sentinel to hide the replica", || {
                thread::sleep(Duration::from_millis(100));
                listed().is_empty()
            });
        }
    }
}

impl Fault for UnannouncedReplica {
    fn strike(&mut self, scene: &Scene) {
        promote(scene, &scene.deployment.servers()[1]);
    }
}

/// Of two replicas one is cut off, and the Cluster moves the other to a primary that has lost its own.
pub struct ReplicaMigration;

impl ReplicaMigration {
    /// The one that moves, which is the one with the smaller id, and the one that stays.
    fn replicas<'a>(scene: &Scene<'a>) -> [&'a Server; 2] {
        let mut replicas = scene.deployment.replicas_of(scene.primary);
        replicas.sort_by_key(|replica| replica.query::<String>(&["CLUSTER", "MYID"]));
        [replicas[0], replicas[1]]
    }
}

impl Fault for ReplicaMigration {
    fn prepare(&mut self, scene: &Scene) {
        Self::replicas(scene)[1].cut_replication();
    }

    fn strike(&mut self, scene: &Scene) {
        let ([current, stale], deployment) = (Self::replicas(scene), scene.deployment);
        let in_use = ["plain-0", "plain-1"].map(|label| deployment.primary_for(&scene.set.name(label)).port());
        let orphan = deployment.primaries().into_iter().find(|primary| !in_use.contains(&primary.port())).unwrap();
        current.run(&["CONFIG", "SET", "cluster-allow-replica-migration", "yes"]);
        // A replica moves only from a primary that has more of them than any other.
        for other in deployment.primaries().into_iter().filter(|other| other.port() != scene.primary.port()) {
            let kept = usize::from(other.port() != orphan.port());
            deployment.replicas_of(other).into_iter().skip(kept).for_each(Server::kill);
        }
        wait_until("the replica to migrate", || {
            thread::sleep(Duration::from_millis(100));
            current.follows(orphan)
        });
        promote(scene, stale);
    }
}
