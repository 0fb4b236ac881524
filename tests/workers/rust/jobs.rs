//! Calls quick jobs on every kind of schedule in turn, and prints `tick NAME PERIOD_MS TICK_MS` for each run.

use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use onelock::blocking::Client;
use onelock::{Result, Schedule};

use super::report;

/// In seconds. The short period makes most of the runs. A tick of the long one is still due when a grace is over.
const PERIODS: [u64; 2] = [1, 20];
const KINDS: [&str; 4] = ["cron", "every", "tick", "delay"];
const MIN_HOLD: Duration = Duration::from_millis(300);

pub fn run(locks: &Client, prefix: &str, pause: Duration, stopped: impl Fn() -> bool) -> Result<()> {
    let jobs = KINDS.iter().flat_map(|kind| PERIODS.map(|seconds| (*kind, seconds)));
    for (kind, seconds) in jobs.cycle().take_while(|_| !stopped()) {
        let (name, schedule) = (&format!("{prefix}:{kind}-{seconds}"), schedule(kind, seconds)?);
        if let Some(run) = report::take(locks, name, || locks.claim_tick(name, &schedule, &report::options(MIN_HOLD))) {
            let tick = run.lease.tick().and_then(|tick| tick.duration_since(UNIX_EPOCH).ok()).expect("a tick");
            println!("tick {name} {} {}", seconds * 1000, tick.as_millis());
            run.release();
        }
        thread::sleep(pause);
    }
    Ok(())
}

fn schedule(kind: &str, seconds: u64) -> Result<Schedule> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).expect("a time after 1970").as_secs();
    match kind {
        "cron" => Schedule::cron(&format!("*/{seconds} * * * * *")),
        "every" => Schedule::every(Duration::from_secs(seconds)),
        "tick" => Schedule::tick(UNIX_EPOCH + Duration::from_secs(now - now % seconds)),
        _ => Schedule::delay(Duration::from_secs(seconds)),
    }
}
