//! Releases what is still held when the process, or a host's part of it, ends.

use std::{sync::Arc, thread, time::Duration};

use arc_swap::ArcSwapOption;

use crate::{
    base::{clock::Moment, os},
    engine::Parts,
    net::io,
};

/// Leaves room, within a second, for the rest of the exit.
const LONGEST: Duration = Duration::from_millis(500);

/// A primary that took a release may be about to be replaced. This is time enough to learn of the new one, and repeat it.
const THROUGH_A_FAILOVER: Duration = Duration::from_secs(4);

/// A host may end its parts one after another, as Node does its workers. Those that follow a vain wait get only this.
const AFTER_A_VAIN_WAIT: Duration = Duration::from_millis(30);

/// A process that is still there this long after an exit is taken to live on.
pub(crate) const LIVES_ON: Duration = Duration::from_secs(1);

/// When the last wait ran out.
static GAVE_UP: ArcSwapOption<Moment> = ArcSwapOption::const_empty();

/// Releases the renewing leases of every client, withdraws their acquires and finishes their releases. That takes
/// under a second, or up to five while replicas have not confirmed a release.
///
/// On Unix this runs by itself as the process exits. A host calls it only where C's `exit` is skipped, and on Windows.
pub fn at_exit() {
    let_go(&Parts::all());
}

/// [`at_exit`] where none of the host's code will run again. It leaves the host's event loops asleep, as one may be on a
/// thread that has outlived its interpreter.
pub fn at_final_exit() {
    os::begin_exit();
    let clients = Parts::all();
    io::silence_hosts();
    clients.iter().for_each(|client| client.leave_loops());
    let_go(&clients);
}

/// Takes all that these clients have out of Redis, and waits a short while for that.
pub(crate) fn let_go(clients: &[Arc<Parts>]) {
    let now = Moment::now();
    let hurried = GAVE_UP.load().as_ref().is_some_and(|at| now < **at + LONGEST);
    let (usual, longest) = if hurried { (AFTER_A_VAIN_WAIT, AFTER_A_VAIN_WAIT) } else { (LONGEST, THROUGH_A_FAILOVER) };
    let busy = || clients.iter().any(|client| client.is_cleaning_up());
    let is_late = || {
        let waited = Moment::now() - now;
        waited >= longest || (waited >= usual && !clients.iter().any(|client| client.awaits_replicas()))
    };
    // Threads that are still running may begin more meanwhile.
    loop {
        clients.iter().for_each(|client| client.sweep());
        if !busy() {
            return;
        }
        while busy() {
            if is_late() {
                return GAVE_UP.store(Some(Arc::new(Moment::now())));
            }
            thread::sleep(Duration::from_millis(1));
        }
        if is_late() {
            return;
        }
    }
}
