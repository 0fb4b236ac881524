//! Workers in each language contend for locks while a seeded schedule of faults runs. The history judges the result.

mod fault;
mod restart;
mod run;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use onelock_testbed::Kind;
use run::Run;

const USAGE: &str = "usage: faults SEED FAULTS GRANTS WORKER_PROGRAM...";

/// The deployments in turn, with their replicas for each primary and their share of the faults in tenths.
/// The last goes on with further faults until the run has enough grants.
const STAGES: [(Kind, usize, usize); 4] =
    [(Kind::Sentinel, 1, 2), (Kind::Sentinel, 2, 2), (Kind::Cluster, 1, 4), (Kind::Single, 0, 2)];

struct Plan {
    seed: u64,
    faults: usize,
    grants: usize,
    programs: Vec<PathBuf>,
}

fn parse(args: &[String]) -> Option<Plan> {
    let [seed, faults, grants, programs @ ..] = args else { return None };
    let programs: Vec<PathBuf> = programs.iter().map(Into::into).collect();
    let plan = Plan { seed: seed.parse().ok()?, faults: faults.parse().ok()?, grants: grants.parse().ok()?, programs };
    (!plan.programs.is_empty()).then_some(plan)
}

fn main() -> ExitCode {
    let Some(plan) = parse(&std::env::args().skip(1).collect::<Vec<_>>()) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let mut random = fastrand::Rng::with_seed(plan.seed);
    let (mut faults, mut grants, mut problems) = (0, 0, Vec::new());
    for (kind, replicas, tenths) in STAGES {
        println!("{kind:?}, replicas for each primary: {replicas}");
        let (share, wanted) = ((plan.faults * tenths).div_ceil(10), if kind == Kind::Single { plan.grants } else { 0 });
        let mut run = Run::start(kind, replicas, &plan.programs, random.fork());
        for (done, fault) in fault::schedule(kind, random.fork()).enumerate() {
            if done >= share && grants + run.reports.history.grants() >= wanted {
                break;
            }
            run.suffer(fault);
            faults += 1;
        }
        let verdict = run.finish();
        grants += verdict.grants;
        problems.extend(verdict.problems);
    }
    problems.extend(restart::check(&plan.programs));

    problems.iter().take(20).for_each(|problem| println!("{problem}"));
    println!("seed {}: {faults} faults, {grants} grants, {} problems", plan.seed, problems.len());
    if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
