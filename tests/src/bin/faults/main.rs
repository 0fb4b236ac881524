//! Workers contend for locks and ticks while a seeded schedule of faults runs, and their reports are judged.

mod failover;
mod fault;
mod forget;
mod judge;
mod reports;
mod restart;
mod run;
mod schedule;
mod worker;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use run::{Run, Verdict};

const USAGE: &str = "\
usage: faults SEED FAULTS FAILOVERS RUST_WORKER [OTHER_WORKER...]

Sentinel and Cluster each suffer FAULTS faults, and a single server half as many. FAILOVERS more planned failovers go
to Sentinels with two replicas. The deployments run side by side. With FAULTS, workers of the last release take
part too; `make release-programs` builds them.";

/// How many problems of each kind are printed.
const EXAMPLES: usize = 5;

struct Plan {
    seed: u64,
    faults: usize,
    failovers: usize,
    programs: Vec<PathBuf>,
}

fn parse(args: &[String]) -> Option<Plan> {
    let [seed, faults, failovers, programs @ ..] = args else { return None };
    let programs: Vec<PathBuf> = programs.iter().map(Into::into).collect();
    let (seed, faults, failovers) = (seed.parse().ok()?, faults.parse().ok()?, failovers.parse().ok()?);
    (!programs.is_empty()).then_some(Plan { seed, faults, failovers, programs })
}

/// Whether to show the workers' and the Sentinels' logs, and the failed calls that a fault excuses.
fn is_verbose() -> bool {
    std::env::var_os("FAULTS_VERBOSE").is_some()
}

fn main() -> ExitCode {
    let Some(plan) = parse(&std::env::args().skip(1).collect::<Vec<_>>()) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let stages = schedule::stages(plan.seed, plan.faults, plan.failovers);
    let verdicts: Vec<Verdict> = thread::scope(|scope| {
        let runs: Vec<_> = stages.iter().map(|stage| scope.spawn(|| Run::play(stage, &plan.programs))).collect();
        runs.into_iter().map(|run| run.join().expect("a deployment and its workers should start")).collect()
    });

    let mut problems = BTreeMap::<&str, Vec<String>>::new();
    for (stage, verdict) in stages.iter().zip(&verdicts) {
        println!("{stage}: {}", verdict.summary);
        for (kind, details) in &verdict.problems {
            problems.entry(kind).or_default().push(format!("{stage}: {details}"));
        }
    }
    if plan.faults > 0 {
        for details in restart::check(&plan.programs) {
            problems.entry("holder did not carry on").or_default().push(details);
        }
    }
    for (kind, cases) in &problems {
        println!("problem: {kind}, {} times", cases.len());
        cases.iter().take(EXAMPLES).for_each(|case| println!("  {case}"));
    }
    println!("seed {}: {} problems", plan.seed, problems.values().map(Vec::len).sum::<usize>());
    if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
