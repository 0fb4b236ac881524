//! What a seed stands for.

use std::time::Duration;

use fastrand::Rng;
use onelock_testbed::Kind;
use onelock_tests::brief::ms;

use crate::job::Job;

pub const CLIENTS: usize = 3;

#[derive(Debug)]
pub struct Plan {
    pub deployment: Kind,
    pub job: Job,
    /// The percentage of calls that claim a tick. A job seldom gets its turn unless nearly all do.
    pub claims: u8,
    /// Which clients run the last release's engine.
    pub released: [bool; CLIENTS],
    /// With few the queue often runs empty; with more than clients, some share one.
    pub actors: usize,
    /// The scale of every delay, pause and wait.
    pub beat: Duration,
    /// One beat, so that leases expire; or a minute, so that a stranded lock is still there at the end.
    pub ttl: Duration,
    pub names: &'static [&'static str],
}

impl Plan {
    /// The deployment, the job and the mix go round in 5, 4 and 3 seeds, so any 60 in a row have every combination.
    pub fn new(seed: u64, random: &mut Rng) -> Self {
        let beat = random.u64(80..250);
        Self {
            deployment: [Kind::Single, Kind::Single, Kind::Single, Kind::Replica, Kind::Cluster][seed as usize % 5],
            job: [Job::Tick(250), Job::Cron, Job::Every(beat * 2), Job::Delay(beat)][seed as usize % 4],
            claims: if random.u8(..5) < 2 { 95 } else { 8 },
            released: if seed % 3 == 2 { [false, true, random.bool()] } else { [false; CLIENTS] },
            actors: random.usize(2..7),
            beat: ms(beat),
            ttl: ms(if random.u8(..4) == 0 { 60_000 } else { beat }),
            names: if random.u8(..4) == 0 { &["a", "{b}"] } else { &["a"] },
        }
    }
}
