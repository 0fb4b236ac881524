//! The only server restarts empty under a lone holder. The holder must carry on, and fences must still grow.

use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use onelock_testbed::Server;

use crate::worker::spawn;

const NAME: &str = "restarted";
/// By then the grace is over, and a lock that has not been put back is free for anybody.
const PAST_THE_GRACE: Duration = Duration::from_secs(3);

/// One line for each program that got it wrong.
pub fn check(programs: &[PathBuf]) -> Vec<String> {
    let server = Server::start();
    let mut last = 0;
    let mut problems = Vec::new();
    for program in programs {
        let (fence, is_back, ending) = hold_through_restart(program, &server);
        if fence <= last || !is_back || ending != "released" {
            let (program, lock) = (program.display(), if is_back { "was" } else { "was not" });
            problems.push(format!(
                "{program} got fence {fence} after {last}, its lock {lock} put back, and it said {ending:?}"
            ));
        }
        last = fence;
    }
    println!(
        "Empty restarts: {} of {} holders carried on, with growing fences",
        programs.len() - problems.len(),
        programs.len()
    );
    problems
}

/// The holder's fence, whether its lock was put back, and what it said of its release.
fn hold_through_restart(program: &Path, server: &Server) -> (u64, bool, String) {
    let (mut process, lines) = spawn(program, &["hold", &server.url(), NAME, "30000"]);
    let mut lines = lines.map_while(Result::ok);
    let fence = lines.find_map(|line| line.strip_prefix("held ")?.split(' ').next()?.parse().ok());
    let value = || server.query::<Option<String>>(&["GET", NAME]);
    let held = value();
    server.restart();
    sleep(PAST_THE_GRACE);
    let is_back = held.is_some() && value() == held;
    process.child().stdin = None;
    (fence.unwrap_or(0), is_back, lines.next().unwrap_or_default())
}
