use std::time::{SystemTime, UNIX_EPOCH};

use onelock::{Outcome, Schedule};
use onelock_testbed::wait_for;
use onelock_tests::Site;
use onelock_tests::brief::{defaults, ms};

use crate::peer::{Peer, Version, both_ways, seen_by_both};

const HOUR: u64 = 3_600_000;

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64
}

/// Runs the job as soon as it is due, and gives its tick and a time before its end.
fn run_next(peer: &mut Peer, schedule: &str) -> (u64, u64) {
    let tick = wait_for("the next run", || peer.claim("job", schedule));
    let running = now();
    peer.release();
    (tick, running)
}

/// Has the two take turns, each asking again and again, and gives what [`run_next`] does for each run.
fn take_turns(site: &Site, versions: [Version; 2], schedule: &str) -> [(u64, u64); 3] {
    let mut peers = Peer::pair(site, versions);
    [0, 1, 0].map(|turn| run_next(&mut peers[turn], schedule))
}

#[test]
fn both_versions_share_a_job_on_tick() {
    both_ways(|site, versions| {
        let [mut one, mut other] = Peer::pair(site, versions);
        let tick = now() - HOUR;
        let at = |tick| format!("tick={tick}");
        assert_eq!(run_next(&mut one, &at(tick)).0, tick);
        assert_eq!([other.claim("job", &at(tick)), other.claim("job", &at(tick - 1))], [None, None]);
        assert_eq!(other.claim("job", &at(tick + 1)), Some(tick + 1));
        assert_eq!(one.claim("job", &at(tick + 2)), None, "the run before has not ended");
        other.release();
        assert_eq!(one.claim("job", &at(tick + 2)), Some(tick + 2));
    });
}

#[test]
fn both_versions_share_a_job_on_cron() {
    both_ways(|site, versions| {
        let runs = take_turns(site, versions, "cron=* * * * * *");
        assert!(runs.windows(2).all(|pair| pair[0].0 < pair[1].0 && pair[1].0 % 1000 == 0), "{runs:?}");
    });
}

#[test]
fn both_versions_share_a_job_on_every() {
    both_ways(|site, versions| {
        let runs = take_turns(site, versions, "every=500");
        assert!(runs.windows(2).all(|pair| pair[0].0 + 500 <= pair[1].0 && pair[1].0 <= pair[1].1 + 50), "{runs:?}");
    });
}

#[test]
fn both_versions_share_a_job_on_delay() {
    both_ways(|site, versions| {
        let runs = take_turns(site, versions, "delay=500");
        assert!(runs.windows(2).all(|pair| pair[0].1 + 500 <= pair[1].0), "{runs:?}");
    });
}

#[test]
fn each_version_reads_the_others_record() {
    both_ways(|site, [one, other]| {
        let [mut runner, mut reader] = Peer::pair(site, [one, other]);
        let (pid, first) = (runner.pid(), now() - HOUR);
        let says = |seen: String, outcome: &str, tick: u64| {
            assert!(seen.contains(&format!("; {outcome} pid=Some({pid}) tick={tick} ")), "{seen}");
        };
        for (tick, ending, outcome) in [(first, "release", "succeeded"), (first + 1, "fail", "failed")] {
            runner.claim("job", &format!("tick={tick}")).unwrap();
            says(seen_by_both(&mut runner, &mut reader, "job"), "running", tick);
            assert_eq!(runner.call(&[ending]), "done");
            says(seen_by_both(&mut runner, &mut reader, "job"), outcome, tick);
        }

        runner.claim("job", &format!("tick={}", first + 2)).unwrap();
        drop(runner);
        site.delete("job");
        says(seen_by_both(&mut Peer::start(site, one), &mut reader, "job"), "lost", first + 2);
    });
}

#[test]
fn the_release_heeds_a_run_that_ended_in_a_way_it_may_not_know() {
    let site = Site::unprefixed();
    let (locks, mut released) = (site.client(), Peer::start(&site, Version::Released));
    let lease = locks.claim_tick("job", &Schedule::delay(ms(HOUR)).unwrap(), &defaults()).unwrap().unwrap();
    drop(lease);
    let run = locks.inspect("job").unwrap().last_run.unwrap();
    assert_ne!(run.outcome, Outcome::Running);

    assert_eq!(released.claim("job", &format!("delay={HOUR}")), None);
    let seen = released.call(&["inspect", "job"]);
    let ended = run.ended.unwrap().duration_since(UNIX_EPOCH).unwrap().as_millis();
    assert!(seen.ends_with(&format!("ended=Some({ended})")), "{seen}");
}
