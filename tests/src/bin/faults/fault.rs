//! The faults. Each is within what onelock promises to survive, and is mended before the next begins.

use std::thread::sleep;
use std::time::Duration;

use onelock_testbed::{Deployment, Kind, Migration, Server, wait_for, wait_until};
use onelock_tests::history::now;

use crate::run::{DOWN_AFTER, QUICK, Run, SLOT};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillWorker,
    FreezeWorker,
    SilenceWorker,
    HalfOpenWorker,
    DropConnections,
    FlushScripts,
    PausePrimary,
    KillPrimary,
    FreezePrimary,
    IsolatePrimary,
    CutThenKillPrimary,
    PlannedFailover,
    KillReplica,
    FreezeReplica,
    CutReplica,
    KillSentinel,
    MoveSlot,
}

use Fault::*;

/// Endless faults in shuffled rounds. Each round begins with the hardest, so that a short schedule has it too.
pub fn schedule(kind: Kind, mut random: fastrand::Rng) -> impl Iterator<Item = Fault> {
    let replicated =
        [CutThenKillPrimary, KillPrimary, FreezePrimary, PlannedFailover, KillReplica, FreezeReplica, CutReplica];
    let mut round = match kind {
        Kind::Sentinel => [&replicated[..], &[IsolatePrimary, KillSentinel]].concat(),
        Kind::Cluster => [&replicated[..], &[MoveSlot, MoveSlot]].concat(),
        _ => vec![SilenceWorker, HalfOpenWorker],
    };
    round.extend([KillWorker, FreezeWorker, DropConnections, FlushScripts, PausePrimary]);
    let rounds = std::iter::repeat_with(move || {
        random.shuffle(&mut round[1..]);
        round.clone()
    });
    rounds.flatten()
}

impl Fault {
    pub fn apply(self, run: &mut Run) {
        // Every choice is drawn for every fault, so that a seed gives the same run whatever the servers elect.
        let span = Duration::from_millis(run.random.u64(100..3000));
        let (pick, index) = (run.random.usize(..6), run.random.usize(..run.workers.len()));
        let deployment = &run.deployment;
        let primary = deployment.primary_for(SLOT);
        let replicas = deployment.replicas_of(primary);
        let replica = || replicas[pick % replicas.len()];
        let replace = |harm: fn(&Server), mend: fn(&Server)| {
            harm(primary);
            let successor = await_successor(deployment, &replicas);
            mend(primary);
            demote(deployment, primary, successor, span);
        };
        match self {
            KillWorker => run.workers[index].replace(&run.reports),
            FreezeWorker => {
                run.workers[index].process.freeze();
                sleep(span);
                run.workers[index].process.thaw();
            }
            SilenceWorker => {
                run.proxies[index].silence(true);
                sleep(span);
                run.proxies[index].silence(false);
            }
            HalfOpenWorker => run.proxies[index].stall(),
            DropConnections => primary.run(&["CLIENT", "KILL", "USER", "default"]),
            FlushScripts => primary.run(&["SCRIPT", "FLUSH"]),
            PausePrimary => during(primary, Server::freeze, span.min(DOWN_AFTER / 3), Server::thaw),
            KillPrimary => replace(Server::kill, Server::restart),
            FreezePrimary => replace(Server::freeze, Server::thaw),
            IsolatePrimary => replace(Server::isolate, Server::mend_replication),
            CutThenKillPrimary => {
                replicas.iter().for_each(|replica| replica.cut_replication());
                // The history can miss a grant that the failover loses, because its holder is told so soon.
                sleep(Duration::from_secs(3));
                let moment = now();
                sleep(Duration::from_millis(500) + span / 4);
                if run.reports.granted_since(QUICK, moment) {
                    run.problems.push("a lock was granted while no replica could acknowledge it".into());
                }
                replace(Server::kill, Server::restart);
            }
            PlannedFailover => {
                deployment.fail_over(primary);
                demote(deployment, primary, await_successor(deployment, &replicas), span);
            }
            KillReplica => during(replica(), Server::kill, span, Server::restart),
            FreezeReplica => during(replica(), Server::freeze, span, Server::thaw),
            CutReplica => during(replica(), Server::cut_replication, span, Server::mend_replication),
            KillSentinel => during(&deployment.sentinels()[pick % 3], Server::kill, span, Server::revive),
            MoveSlot => {
                let migration = Migration::begin(deployment, SLOT);
                sleep(span / 4);
                migration.move_key(run.workers[index].lane.name);
                sleep(span / 4);
                migration.finish();
            }
        }
    }
}

fn during(server: &Server, harm: fn(&Server), span: Duration, mend: fn(&Server)) {
    harm(server);
    sleep(span);
    mend(server);
}

/// Waits until one of `replicas` has been promoted and the others follow it.
fn await_successor<'a>(deployment: &Deployment, replicas: &[&'a Server]) -> &'a Server {
    deployment.await_promotion(replicas);
    replicas.iter().for_each(|replica| replica.mend_replication());
    wait_for("the failover to end", || {
        let elected = deployment.primaries();
        let new = replicas.iter().copied().find(|replica| elected.iter().any(|new| new.port() == replica.port()))?;
        replicas.iter().all(|other| other.port() == new.port() || other.follows(new)).then_some(new)
    })
}

/// Lets `old` believe for `span` that it is still the primary. The Sentinels would take up to 20 s to tell it.
fn demote(deployment: &Deployment, old: &Server, successor: &Server, span: Duration) {
    if deployment.kind() == Kind::Sentinel {
        sleep(span);
        old.run(&["REPLICAOF", &successor.address().ip().to_string(), &successor.port().to_string()]);
    }
    wait_until("the old primary to step down", || !old.is_primary());
}
