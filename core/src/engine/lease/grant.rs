//! A lease on its way to its caller, and in the hands of a garbage-collected one.

use std::ops::Deref;

use super::{Lease, LeaseHandle};

/// A lease on its way to its caller. Dropped before it is accepted, it is released and its tick is left unclaimed.
pub struct Grant(Option<LeaseHandle>);

impl Grant {
    pub(super) fn new(lease: LeaseHandle) -> Self {
        Self(Some(lease))
    }

    /// The caller has it now. `None` only for a tick whose claim an exit has undone: the job must not run.
    pub fn accept(self) -> Option<HostLease> {
        self.into_handle().map(HostLease)
    }

    /// As [`accept`](Self::accept), for a host that frees its leases itself.
    pub fn accept_owned(self) -> Option<Lease> {
        self.into_handle().map(|lease| Lease(Some(lease)))
    }

    fn into_handle(mut self) -> Option<LeaseHandle> {
        self.0.take().filter(|lease| lease.0.accept())
    }
}

impl Deref for Grant {
    type Target = LeaseHandle;

    fn deref(&self) -> &LeaseHandle {
        self.0.as_ref().expect("a grant has its lease until it is consumed")
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.0.iter().for_each(|lease| drop(lease.0.hand_back(None)));
    }
}

/// A lease in a garbage-collected host. Dropping it never releases, since its holder may still be at work; it warns.
pub struct HostLease(LeaseHandle);

impl HostLease {
    /// Treats it as a [`Grant`] that was never accepted, for a cancellation that is noticed only now.
    pub fn undo(&self) {
        drop(self.0.0.hand_back(None));
    }
}

impl Deref for HostLease {
    type Target = LeaseHandle;

    fn deref(&self) -> &LeaseHandle {
        &self.0
    }
}

impl Drop for HostLease {
    fn drop(&mut self) {
        // Its holder can no longer release it, so it would renew for good.
        if self.0.0.who.terms.renew && self.held() {
            self.0.0.report_leak();
        }
    }
}
