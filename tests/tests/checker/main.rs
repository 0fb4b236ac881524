//! The checker: seeded runs of the real engine and scripts, with several clients that contend through faulty networks.
//!
//! A run fails on two leases that overlap, a fence out of order, a lease that Redis does not back, a tick that runs
//! twice, or a key left behind. The seed fixes every choice but not the threads' timing, so a failure may need a few
//! tries to come back. `ONELOCK_SEEDS` is one seed or a range, such as `0..1000`.

mod actor;
mod network;

use std::collections::HashSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use fastrand::Rng;
use onelock_tests::brief::ms;
use onelock_tests::history::History;
use onelock_tests::{Site, eventually};

use actor::Actor;
use network::Network;

const QUICK: Range<u64> = 0..48;
const SIDE_BY_SIDE: usize = 8;
const CLIENTS: usize = 3;
/// With few the queue often runs empty; with more than clients, some share one.
const ACTORS: Range<usize> = 2..7;
const LENGTH: Duration = ms(2000);

/// What the actors of one run share.
struct Run {
    site: Site,
    /// The scale of every delay, pause and wait.
    beat: Duration,
    /// One beat, so that leases expire; or a minute, so that a stranded lock is still there at the end.
    ttl: Duration,
    names: &'static [&'static str],
    end: Instant,
    history: History,
    ticks: Mutex<HashSet<(String, SystemTime)>>,
}

/// A random time up to `limit`.
fn up_to(random: &mut Rng, limit: Duration) -> Duration {
    limit.mul_f64(random.f64())
}

/// Gives the number of grants and of faults.
fn check(seed: u64) -> [usize; 2] {
    let mut random = Rng::with_seed(seed);
    let beat = ms(random.u64(80..250));
    let run = &Run {
        site: Site::start(),
        beat,
        ttl: if random.u8(..4) == 0 { ms(60_000) } else { beat },
        names: if random.u8(..4) == 0 { &["a", "{b}"] } else { &["a"] },
        end: Instant::now() + LENGTH,
        history: History::default(),
        ticks: Mutex::default(),
    };
    let networks = [(); CLIENTS].map(|()| Network::start(run, random.fork()));
    thread::scope(|scope| {
        for (index, network) in networks.iter().cycle().take(random.usize(ACTORS)).enumerate() {
            let actor = Actor::new(run, network, random.fork());
            let thread = thread::Builder::new().name(format!("seed {seed} actor {index}"));
            thread.spawn_scoped(scope, || actor.play()).unwrap();
        }
    });
    assert_eq!(run.history.violations(), [""; 0]);

    networks.iter().for_each(|network| network.proxy.heal());
    run.site.wait_clean();
    for network in &networks {
        let stats = || network.locks.stats();
        eventually("the client holds nothing", || (stats().held, stats().waiting) == (0, 0));
        network.deliver_stragglers(&run.site);
    }
    assert_eq!(run.site.leftovers(), [""; 0], "a request that came after all else took effect");
    [run.history.grants(), networks.iter().map(Network::faults).sum()]
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("ONELOCK_SEEDS") else { return QUICK };
    let number = |text: &str| text.parse::<u64>().expect("ONELOCK_SEEDS is a seed or a range of them");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to))
}

#[test]
fn no_seed_breaks_a_promise() {
    let (left, results) = (Mutex::new(seeds()), Mutex::new(Vec::new()));
    let next = || left.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..SIDE_BY_SIDE {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    let result = catch_unwind(AssertUnwindSafe(|| check(seed))).map_err(|_| seed);
                    if result.is_err() {
                        eprintln!("seed {seed} failed; run it again with: make check-long SEEDS={seed}");
                        *left.lock().unwrap() = 0..0;
                    }
                    results.lock().unwrap().push(result);
                }
            });
        }
    });
    let passed = results.into_inner().unwrap().into_iter().collect::<Result<Vec<_>, _>>().expect("this seed failed");
    let [grants, faults] = [0, 1].map(|column| passed.iter().map(|counts| counts[column]).sum::<usize>());
    println!("{} seeds passed, with {grants} grants and {faults} faults", passed.len());
    assert!(grants >= passed.len() && faults >= passed.len(), "too little happened to show anything");
}
