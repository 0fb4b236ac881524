//! The faults. Each is within what onelock promises to survive, and is mended before the next begins.

use std::thread::sleep;
use std::time::Duration;

use onelock_testbed::{Migration, Server, wait_until};
use onelock_tests::history::now;

use crate::failover::Shard;
use crate::forget::{self, POLICIES};
use crate::judge::Harm;
use crate::run::{DOWN_AFTER, Run, SLOT};
use crate::worker::{IDLE, QUICK};

/// Longer than a client's timeout, so that a call which cannot cope has the time to fail.
const PAST_THE_TIMEOUT: Duration = Duration::from_secs(6);

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    KillWorker,
    FreezeWorker,
    SilenceWorker,
    HalfOpenWorker,
    DropConnections,
    LoseIdleConnections,
    FlushScripts,
    FillClients,
    FillMemory,
    PausePrimary,
    KillPrimary,
    FreezePrimary,
    IsolatePrimary,
    CutThenKillPrimary,
    /// One replica may not be promoted, and the other is cut off.
    BarCutThenKillPrimary,
    PlannedFailover,
    ForcedFailover,
    RollingRestart,
    KillReplica,
    FreezeReplica,
    CutReplica,
    SlowReplica,
    KillSentinel,
    MoveSlot,
    FlushAll,
    /// So soon that no replica is promoted.
    RestartEmpty,
    RestartFromSnapshot,
    PromoteStaleReplica,
    Evict,
}

use Fault::*;

impl Fault {
    pub fn harm(self) -> Harm {
        match self {
            KillWorker | FreezeWorker | DropConnections | LoseIdleConnections | FlushScripts | SlowReplica
            | KillSentinel | FlushAll => Harm::None,
            SilenceWorker | HalfOpenWorker | FillClients | FillMemory | PausePrimary | PlannedFailover
            | ForcedFailover | RollingRestart | KillReplica | FreezeReplica | CutReplica | MoveSlot => Harm::Calls,
            KillPrimary
            | FreezePrimary
            | IsolatePrimary
            | CutThenKillPrimary
            | BarCutThenKillPrimary
            | RestartEmpty => Harm::Outage,
            RestartFromSnapshot | PromoteStaleReplica => Harm::Rollback,
            Evict => Harm::Eviction,
        }
    }

    /// Whether Redis loses data, which the last release does not survive.
    pub fn forgets(self) -> bool {
        matches!(self, FlushAll | RestartEmpty | RestartFromSnapshot | PromoteStaleReplica | Evict)
    }

    pub fn apply(self, run: &mut Run) {
        // Every choice is drawn for every fault, so that a seed gives the same run whatever the servers elect.
        let span = Duration::from_millis(run.random.u64(100..3000));
        let (pick, index) = (run.random.usize(..6), run.random.usize(..run.contenders.len()));
        let policy = POLICIES[run.random.usize(..POLICIES.len())];
        let deployment = &run.deployment;
        let shard = Shard::of(deployment);
        let (primary, replica) = (shard.primary, || shard.replicas[pick % shard.replicas.len()]);
        match self {
            KillWorker => run.contenders[index].replace(&run.reports),
            FreezeWorker => {
                run.contenders[index].process.freeze();
                sleep(span);
                run.contenders[index].process.thaw();
            }
            SilenceWorker => {
                run.proxies[index].silence(true);
                sleep(span);
                run.proxies[index].silence(false);
            }
            HalfOpenWorker => run.proxies[index].stall(),
            DropConnections => primary.run(&["CLIENT", "KILL", "USER", "default"]),
            LoseIdleConnections => lose_idle_connections(run),
            FlushScripts => primary.run(&["SCRIPT", "FLUSH"]),
            FillClients => lower_limit(primary, "maxclients", span),
            FillMemory => lower_limit(primary, "maxmemory", span),
            PausePrimary => during(primary, Server::freeze, span.min(DOWN_AFTER / 3), Server::thaw),
            KillPrimary => shard.replace(Server::kill, Server::restart),
            FreezePrimary => shard.replace(Server::freeze, Server::thaw),
            IsolatePrimary => shard.replace(Server::isolate, Server::mend_replication),
            CutThenKillPrimary => cut_then_kill(run, &shard, &shard.replicas, span),
            BarCutThenKillPrimary => {
                shard.bar(shard.replicas[0], true);
                cut_then_kill(run, &shard, &shard.replicas[1..], span);
                shard.bar(shard.replicas[0], false);
            }
            PlannedFailover => shard.fail_over(),
            ForcedFailover => shard.force(replica(), if pick < 4 { "FORCE" } else { "TAKEOVER" }),
            RollingRestart => shard.restart_in_turn(span),
            KillReplica => during(replica(), Server::kill, span, Server::restart),
            FreezeReplica => during(replica(), Server::freeze, span, Server::thaw),
            CutReplica => during(replica(), Server::cut_replication, span, Server::mend_replication),
            SlowReplica => {
                primary.slow_replica(replica(), Duration::from_millis(400));
                sleep(PAST_THE_TIMEOUT);
                primary.slow_replica(replica(), Duration::ZERO);
            }
            KillSentinel => during(&deployment.sentinels()[pick % 3], Server::kill, span, Server::revive),
            MoveSlot => {
                let migration = Migration::begin(deployment, SLOT);
                sleep(span / 4);
                migration.move_key(run.contenders[index].lock);
                sleep(span / 4);
                migration.finish();
            }
            FlushAll => primary.run(&["FLUSHALL"]),
            RestartEmpty => primary.restart(),
            RestartFromSnapshot => forget::restart_from_snapshot(primary, span),
            PromoteStaleReplica => forget::promote_stale_replica(&shard, span),
            Evict => {
                let evicted = forget::evict(primary, policy, span);
                assert!(evicted > 0, "{policy} evicted nothing");
                println!("{}: {policy} evicted {evicted} keys", run.stage);
            }
        }
    }
}

fn during(server: &Server, harm: fn(&Server), span: Duration, mend: fn(&Server)) {
    harm(server);
    sleep(span);
    mend(server);
}

/// Leaves the server with no room for `span`. Its eviction policy is the default, `noeviction`.
fn lower_limit(server: &Server, limit: &str, span: Duration) {
    let (_, before): (String, String) = server.query(&["CONFIG", "GET", limit]);
    server.run(&["CONFIG", "SET", limit, "1"]);
    sleep(span);
    server.run(&["CONFIG", "SET", limit, &before]);
}

/// Strikes in the middle of the idle worker's pause, and lasts until that worker has had an answer.
fn lose_idle_connections(run: &Run) {
    let idle = Duration::from_secs(2);
    wait_until("the idle worker to pause", || !run.reports.served_since(IDLE, now() - 3 * idle.as_nanos() as u64 / 2));
    let servers = run.deployment.servers().iter().chain(run.deployment.sentinels());
    let lost: usize = servers.map(|server| server.lose_idle_connections(idle)).sum();
    println!("{}: lost {lost} idle connections", run.stage);
    run.await_service([IDLE]);
}

fn cut_then_kill(run: &Run, shard: &Shard, cut: &[&Server], span: Duration) {
    cut.iter().for_each(|replica| replica.cut_replication());
    // The history can miss a grant that the failover loses, because its holder is told so soon.
    sleep(Duration::from_secs(3));
    let moment = now();
    sleep(Duration::from_millis(500) + span / 4);
    if run.reports.served_since(QUICK, moment) {
        run.reports.complain("unsafe grant", format!("no replica that could be promoted had a grant after {moment}"));
    }
    shard.replace(Server::kill, Server::restart);
}
