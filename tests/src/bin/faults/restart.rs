//! The fault that no lock survives: the only server restarts empty. Holders must be told, and fences must still grow.

use std::path::{Path, PathBuf};

use onelock_testbed::{Server, wait_until};

use crate::worker::spawn;

/// One line for each program that got it wrong.
pub fn check(programs: &[PathBuf]) -> Vec<String> {
    let server = Server::start();
    let mut last = 0;
    let mut problems = Vec::new();
    for program in programs {
        let (fence, ending) = hold_through_restart(program, &server);
        if fence <= last || ending != "lost" {
            problems.push(format!(
                "empty restart: {} got fence {fence} after {last}, and said {ending:?}",
                program.display()
            ));
        }
        last = fence;
    }
    println!(
        "Empty restarts: {} of {} holders were told, with growing fences",
        programs.len() - problems.len(),
        programs.len()
    );
    problems
}

fn hold_through_restart(program: &Path, server: &Server) -> (u64, String) {
    let (mut process, lines) = spawn(program, &["hold", &server.url(), "restarted", "30000"]);
    let mut lines = lines.map_while(Result::ok);
    let fence = lines.find_map(|line| line.strip_prefix("held ")?.split(' ').next()?.parse().ok());
    server.restart();
    // A release that meets the broken connection cannot tell the loss from a first try that went through.
    wait_until("the client to check its lease", || server.info("cmdstat_eval").is_some());
    std::thread::sleep(std::time::Duration::from_secs(1));
    process.child().stdin = None;
    (fence.unwrap_or(0), lines.next().unwrap_or_default())
}
