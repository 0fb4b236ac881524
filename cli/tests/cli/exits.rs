//! `run` ends, and leaves nothing behind. `ONELOCK_REPEATS` runs each case that many times.

use onelock_testbed::{Server, wait_until};
use onelock_tests::repeats;

use crate::support::{Finish, holder, is_running, json, run};

#[test]
fn the_exit_status_is_the_commands_and_the_lock_is_released() {
    let server = Server::start();
    for _ in repeats() {
        for (script, status) in [("true", 0), ("exit 42", 42), ("kill -TERM $$", 143)] {
            let ended = run(&server.url(), &[], script).finish();
            assert_eq!((ended.status, ended.err.as_str()), (status, ""));
            assert!(!server.query::<bool>(&["EXISTS", "job"]));
        }
    }
}

#[test]
fn a_signal_ends_a_wait_and_leaves_no_queue() {
    let server = Server::start();
    let (_first, _) = holder(&server.url(), &[]);
    for _ in repeats() {
        let mut waiter = run(&server.url(), &["--wait", "forever"], "echo ran").start();
        wait_until("a waiter", || json(&server.url(), &["inspect", "job"])["waiters"] == 1);
        waiter.signal(libc::SIGTERM);
        let ended = waiter.wait();
        assert_eq!((ended.status, ended.out.as_str()), (143, ""));
        assert!(!server.keys().iter().any(|key| key.contains("queue")));
    }
}

#[test]
fn a_killed_onelock_leaves_no_command_running() {
    let server = Server::start();
    for _ in repeats() {
        let mut running = run(&server.url(), &[], "echo $$; exec sleep 100").start();
        let pid = running.line();
        assert!(is_running(&pid));
        running.signal(libc::SIGKILL);
        wait_until("the command to end", || !is_running(&pid));
        server.run(&["DEL", "job"]);
    }
}
