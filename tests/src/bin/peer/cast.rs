//! One client of the checker, and the actors that share it. They report in lines:
//!
//! | Line | Meaning |
//! |---|---|
//! | `lease NAME ACTOR FENCE START END` | a lease said that it was held, in nanoseconds of the monotonic clock |
//! | `run NAME FENCE TICK START END` | a job ran, in epoch milliseconds |
//! | `silence on`, `silence off` | the checker is to cut this client off, or let it through again |
//! | `done` | every actor has ended |
//! | `counts HELD WAITING` | the client's counters, in answer to each line of input after that |

use std::time::{Duration, Instant};
use std::{io, thread};

use fastrand::Rng;
use onelock::{Client, ClientOptions};

use crate::actor::Actor;
use crate::millis;

const LENGTH: Duration = Duration::from_secs(2);

/// What the actors of one client share.
pub struct Cast<'a> {
    pub locks: Client,
    /// The scale of every pause and wait.
    pub beat: Duration,
    pub ttl: Duration,
    pub schedule: &'a str,
    /// The percentage of calls that claim a tick.
    pub claims: u8,
    /// Each name, with the loopback port at which its server can be reached past the faulty network.
    pub names: Vec<(&'a str, &'a str)>,
    pub end: Instant,
}

pub fn play(url: &str, plan: &[&str]) {
    let [seed, count, timeout, beat, ttl, schedule, claims, names @ ..] = plan else {
        panic!("{plan:?} is not a plan")
    };
    let cast = &Cast {
        locks: Client::with_options(url, ClientOptions::new().timeout(millis(timeout))).expect("a URL"),
        beat: millis(beat),
        ttl: millis(ttl),
        schedule,
        claims: claims.parse().expect("a percentage"),
        names: names.iter().map(|name| name.split_once('=').expect("NAME=PORT")).collect(),
        end: Instant::now() + LENGTH,
    };
    let mut random = Rng::with_seed(seed.parse().expect("a seed"));
    thread::scope(|scope| {
        for index in 0..count.parse::<usize>().expect("a count") {
            let actor = Actor::new(cast, random.fork());
            thread::Builder::new().name(format!("actor-{index}")).spawn_scoped(scope, || actor.play()).unwrap();
        }
    });
    println!("done");
    for _ in io::stdin().lines() {
        let stats = cast.locks.stats();
        println!("counts {} {}", stats.held, stats.waiting);
    }
}
