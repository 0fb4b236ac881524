//! Which deployments run, and which faults each one suffers.

use std::fmt;

use onelock_testbed::Kind;

use crate::fault::Fault::{self, *};

/// A planned failover lasts until the Sentinels have demoted the old primary, so many are shared out.
const FAILOVERS_FOR_ONE_DEPLOYMENT: usize = 10;

/// One deployment's part in the run.
pub struct Stage {
    pub number: usize,
    pub kind: Kind,
    /// For each primary.
    pub replicas: usize,
    pub faults: Vec<Fault>,
    pub seed: u64,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let replicas = ["", " with one replica", " with two replicas"][self.replicas];
        write!(f, "#{} {:?}{replicas}", self.number, self.kind)
    }
}

pub fn stages(seed: u64, faults: usize, failovers: usize) -> Vec<Stage> {
    let mut random = fastrand::Rng::with_seed(seed);
    let shapes = [(Kind::Sentinel, 1), (Kind::Sentinel, 2), (Kind::Cluster, 1), (Kind::Cluster, 2), (Kind::Single, 0)];
    let mut parts: Vec<(Kind, usize, Vec<Fault>)> = Vec::new();
    for (kind, replicas) in shapes.into_iter().filter(|_| faults > 0) {
        parts.push((kind, replicas, rounds(kind, replicas, random.fork()).take(faults.div_ceil(2)).collect()));
    }
    for share in vec![PlannedFailover; failovers].chunks(FAILOVERS_FOR_ONE_DEPLOYMENT) {
        parts.push((Kind::Sentinel, 2, share.to_vec()));
    }
    let stage = |((kind, replicas, faults), number)| Stage { number, kind, replicas, faults, seed: random.u64(..) };
    parts.into_iter().zip(1..).map(stage).collect()
}

/// Endless faults in shuffled rounds. Each round begins with the hardest, so that a short schedule has them too.
fn rounds(kind: Kind, replicas: usize, mut random: fastrand::Rng) -> impl Iterator<Item = Fault> {
    let (mut hardest, mut rest) = match (kind, replicas) {
        (Kind::Sentinel, _) => (vec![PlannedFailover, CutThenKillPrimary], vec![IsolatePrimary, KillSentinel]),
        (Kind::Cluster, 1) => (vec![ForcedFailover, CutThenKillPrimary], vec![PlannedFailover, MoveSlot, MoveSlot]),
        (Kind::Cluster, _) => {
            (vec![ForcedFailover, BarCutThenKillPrimary], vec![CutThenKillPrimary, PlannedFailover, MoveSlot])
        }
        _ => (vec![LoseIdleConnections], vec![SilenceWorker, HalfOpenWorker]),
    };
    // The two deployments of a kind share out the losses that come early.
    let (early, others): (&[_], &[_]) = match replicas {
        0 => (&[RestartEmpty, FlushAll, Evict, RestartFromSnapshot], &[]),
        1 => (&[RestartFromSnapshot, Evict], &[FlushAll, RestartEmpty, PromoteStaleReplica]),
        _ => (&[PromoteStaleReplica, FlushAll, RestartEmpty], &[RestartFromSnapshot, Evict]),
    };
    hardest.extend(early);
    rest.extend(others);
    if replicas > 0 {
        rest.extend([KillPrimary, FreezePrimary, RollingRestart, LoseIdleConnections]);
        rest.extend([KillReplica, FreezeReplica, CutReplica, SlowReplica]);
    }
    rest.extend([KillWorker, FreezeWorker, DropConnections, FlushScripts, PausePrimary, FillClients, FillMemory]);
    let rounds = std::iter::repeat_with(move || {
        random.shuffle(&mut rest);
        [&hardest[..], &rest].concat()
    });
    rounds.flatten()
}
