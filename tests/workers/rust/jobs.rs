//! Calls quick jobs on `cron` and `every` in turn, and prints `tick NAME PERIOD_MS TICK_MS` for each run.

use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use onelock::blocking::Client;
use onelock::{LockOptions, Result, Schedule};

use super::report;

pub fn run(locks: &Client, prefix: &str, pause: Duration, stopped: impl Fn() -> bool) -> Result<()> {
    let mut jobs = Vec::new();
    for seconds in [1, 2] {
        let period = Duration::from_secs(seconds);
        jobs.push((format!("{prefix}:cron-{seconds}"), period, Schedule::cron(&format!("*/{seconds} * * * * *"))?));
        jobs.push((format!("{prefix}:every-{seconds}"), period, Schedule::every(period)?));
    }
    let options = LockOptions::new();
    for (name, period, schedule) in jobs.iter().cycle().take_while(|_| !stopped()) {
        if let Some(run) = report::take(locks, name, || locks.claim_tick(name, schedule, &options)) {
            let tick = run.lease.tick().and_then(|tick| tick.duration_since(UNIX_EPOCH).ok()).expect("a tick");
            println!("tick {name} {} {}", period.as_millis(), tick.as_millis());
            run.release();
        }
        thread::sleep(pause);
    }
    Ok(())
}
