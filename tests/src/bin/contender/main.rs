//! One client in a process of its own, for the tests in `forgetting`. It takes a URL, and answers each line with one.
//!
//! | Line | Answer |
//! |---|---|
//! | `take SET SECOND [LABEL ...]` asks for those prizes, or for all, side by side | `LABEL@TIME` for each one won |
//! | `lost` | `LABEL@TIME` for each lease that has been lost |
//! | `release` releases every lease | `LABEL@TIME` for each release that failed |
//! | `stats` | `forgot@COUNT put_back@COUNT` |

mod prize;

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use onelock::ErrorKind;
use onelock::blocking::{Client, Lease};
use onelock_testbed::PATIENCE;
use onelock_tests::history::now;
use prize::Prize;

struct Won {
    label: String,
    at: u64,
    /// `None` for a job that has finished.
    lease: Option<Lease>,
    lost_at: Arc<OnceLock<u64>>,
}

/// Asks until Redis says yes or no.
fn contend(client: &Client, prize: Prize, second: u64) -> Option<Won> {
    let started = Instant::now();
    let lease = loop {
        match prize.take(client, second) {
            Err(error) if error.kind() == ErrorKind::Unavailable && started.elapsed() < PATIENCE => {
                thread::sleep(Duration::from_millis(50));
            }
            answer => break answer.unwrap_or_else(|error| panic!("{}: {error}", prize.label))?,
        }
    };
    let (at, lost_at) = (now(), Arc::<OnceLock<u64>>::default());
    if prize.is_short_job() {
        return Some(Won { label: prize.label, at, lease: None, lost_at });
    }
    let noted = lost_at.clone();
    lease.on_lost(move |_| _ = noted.set(now()));
    Some(Won { label: prize.label, at, lease: Some(lease), lost_at })
}

fn take(client: &Client, set: &str, second: u64, labels: &[&str]) -> Vec<Won> {
    let prizes = Prize::all(set).filter(|prize| labels.is_empty() || labels.contains(&prize.label.as_str()));
    thread::scope(|scope| {
        let calls: Vec<_> = prizes.map(|prize| scope.spawn(move || contend(client, prize, second))).collect();
        calls.into_iter().filter_map(|call| call.join().expect("an answer")).collect()
    })
}

fn lost(won: &Won) -> Option<(String, u64)> {
    won.lease.as_ref().filter(|lease| !lease.held())?;
    Some((won.label.clone(), won.lost_at.get().copied().unwrap_or_else(now)))
}

fn failed_release(won: Won) -> Option<(String, u64)> {
    won.lease?.release().err().map(|_| (won.label, now()))
}

fn main() {
    let client = Client::new(&std::env::args().nth(1).expect("a URL")).expect("a client");
    let mut all_won = Vec::new();
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let answer: Vec<(String, u64)> = match &line.split(' ').collect::<Vec<_>>()[..] {
            ["take", set, second, labels @ ..] => {
                let won = take(&client, set, second.parse().expect("a second"), labels);
                let answer = won.iter().map(|won| (won.label.clone(), won.at)).collect();
                all_won.extend(won);
                answer
            }
            ["lost"] => all_won.iter().filter_map(lost).collect(),
            ["release"] => all_won.drain(..).filter_map(failed_release).collect(),
            ["stats"] => vec![("forgot".into(), client.stats().forgot), ("put_back".into(), client.stats().put_back)],
            _ => panic!("{line:?} is no command"),
        };
        println!("{}", answer.iter().map(|(label, number)| format!("{label}@{number}")).collect::<Vec<_>>().join(" "));
    }
}
