//! Probes the primaries while this client has something to put back, so that it learns of a loss early in the grace.

use std::{
    collections::HashSet,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    task::Wake,
    time::Duration,
};

use super::Leases;
use crate::base::{address::Address, clock::Moment, sync::Mutex};

const EVERY: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Watch {
    has_timer: AtomicBool,
    /// The servers whose leases are to be checked once they answer again.
    broken: Mutex<HashSet<Address>>,
}

struct Alarm(Weak<Leases>);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        let Some(leases) = self.0.upgrade() else { return };
        leases.watch.has_timer.store(false, SeqCst);
        if leases.count() > 0 || leases.runs.are_recent(Moment::now()) {
            leases.keep_watch();
            leases.probe_all();
            leases.save_runs();
        }
    }
}

impl Leases {
    pub(super) fn keep_watch(self: &Arc<Self>) {
        let has_timer = &self.watch.has_timer;
        if !has_timer.load(SeqCst) && !self.store.config().grace.is_zero() && !has_timer.swap(true, SeqCst) {
            self.background.set_timer(Moment::now() + EVERY, Arc::new(Alarm(Arc::downgrade(self))).into());
        }
    }

    /// The server may have come back without our keys, and holders must hear of that now.
    pub(in crate::engine) fn server_broke(self: &Arc<Self>, address: &Address) {
        if self.store.config().grace.is_zero() {
            self.check_now(address);
        } else if self.count() > 0 && self.watch.broken.lock().insert(address.clone()) {
            self.probe_all();
        }
    }

    fn probe_all(self: &Arc<Self>) {
        for slot in self.store.slots_in_use() {
            let leases = self.clone();
            self.background.spawn(async move {
                let Some(is_unchanged) = leases.store.probe(slot).await else { return };
                let was_there = |address: &Address| leases.store.may_be_at(slot, address);
                let mended: Vec<_> = leases.watch.broken.lock().extract_if(was_there).collect();
                // Under a new witness they are being put back. The same one may still hide a loss where INFO is denied.
                mended.iter().filter(|_| is_unchanged).for_each(|address| leases.check_now(address));
            });
        }
    }

    /// Asks Redis at once about every lease that is, or may have been, on that server.
    fn check_now(self: &Arc<Self>, address: &Address) {
        let leases = self.all();
        leases
            .iter()
            .filter(|lease| self.store.may_be_at(lease.who.keys.slot, address))
            .for_each(|lease| lease.renew_now(self));
    }
}
