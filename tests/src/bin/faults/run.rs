use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use onelock_testbed::{Config, Deployment, Kind, wait_until};
use onelock_tests::history::{leftovers, now};
use onelock_tests::proxy::Proxy;

use crate::fault::Fault;
use crate::worker::{Lane, Reports, Worker};

/// The locks share a slot, so that each fault hits all of them.
pub const SLOT: &str = "faults";
pub const QUICK: &str = "{faults}quick";
pub const DOWN_AFTER: Duration = Duration::from_secs(2);
const GRANTS_BETWEEN_FAULTS: usize = 200;

/// The quick lane makes most of the grants. The others are held while faults strike, so that a second holder shows:
/// one lives on its renewals, and one is held for as long as a failover takes.
static LANES: [Lane; 3] = [
    Lane { name: QUICK, ttl_ms: 2000, hold_ms: 1 },
    Lane { name: "{faults}renewed", ttl_ms: 600, hold_ms: 900 },
    Lane { name: "{faults}long", ttl_ms: 8000, hold_ms: 4000 },
];

/// One deployment, with a worker for each program on each lane.
pub struct Run {
    pub workers: Vec<Worker>,
    /// On a single server, each worker's own way to it.
    pub proxies: Vec<Proxy>,
    pub deployment: Deployment,
    pub reports: Arc<Reports>,
    pub random: fastrand::Rng,
    pub problems: Vec<String>,
}

pub struct Verdict {
    pub grants: usize,
    pub problems: Vec<String>,
}

impl Run {
    pub fn start(kind: Kind, replicas: usize, programs: &[PathBuf], random: fastrand::Rng) -> Self {
        let deployment =
            Deployment::start_with(kind, &Config { replicas, down_after: DOWN_AFTER, ..Config::default() });
        let mut run = Self {
            workers: Vec::new(),
            proxies: Vec::new(),
            deployment,
            reports: Arc::default(),
            random,
            problems: Vec::new(),
        };
        for lane in &LANES {
            for program in programs {
                run.proxies.extend((kind == Kind::Single).then(|| Proxy::start(run.deployment.primary().port())));
                let url = run.proxies.last().map_or_else(|| run.deployment.url(), Proxy::url);
                run.workers.push(Worker::start(program, &url, lane, &run.reports));
            }
        }
        run.await_everyone();
        run
    }

    /// Applies a fault, mends it, and waits until grants flow again.
    pub fn suffer(&mut self, fault: Fault) {
        let started = Instant::now();
        let before = self.reports.history.grants();
        fault.apply(self);
        self.deployment.settle();
        self.await_grants([QUICK]);
        wait_until("grants to flow", || self.reports.history.grants() >= before + GRANTS_BETWEEN_FAULTS);
        println!("  {fault:?}: {:.1?}, {} grants so far", started.elapsed(), self.reports.history.grants());
    }

    /// A lock that is stranded, or a client that is stuck, fails here.
    fn await_grants<'a>(&self, locks_or_workers: impl IntoIterator<Item = &'a str>) {
        let moment = now();
        for key in locks_or_workers {
            wait_until(&format!("a grant for {key}"), || self.reports.granted_since(key, moment));
        }
    }

    fn await_everyone(&self) {
        let quick = self.workers.iter().filter(|worker| worker.lane.name == QUICK);
        self.await_grants(quick.map(|worker| &*worker.label).chain(LANES.iter().map(|lane| lane.name)));
    }

    /// Stops the workers and judges the run.
    pub fn finish(mut self) -> Verdict {
        self.await_everyone();
        self.workers.iter_mut().for_each(Worker::ask_to_stop);
        let mut problems = std::mem::take(&mut self.problems);
        problems.extend(self.workers.drain(..).filter_map(Worker::join));
        problems.extend(self.reports.history.violations());
        problems.extend(self.stranded());
        println!("  errors that workers met: {:?}", self.reports.errors.lock().unwrap());
        Verdict { grants: self.reports.history.grants(), problems }
    }

    /// Every lane has been granted since the last fault and every worker has released, so only a waiter that gave up
    /// just before its exit may have left something, and that for one hand-over at most.
    fn stranded(&self) -> Vec<String> {
        let deadline = Instant::now() + Duration::from_secs(10);
        loop {
            let primaries = self.deployment.primaries().into_iter();
            let found: Vec<_> =
                primaries.flat_map(|server| leftovers(&mut server.connect(), "").expect("a scan")).collect();
            if found.is_empty() || Instant::now() > deadline {
                return found;
            }
            thread::sleep(Duration::from_millis(100));
        }
    }
}
