//! JavaScript's handle on its [`Host`]: makes clients, cancels calls, and acts on leases by their slots.

use std::rc::Rc;

use napi::{Either, Env};
use napi_derive::napi;
use onelock::host::millis;
use onelock::{LeaseHandle, Outcome};

use crate::client::Client;
use crate::host::{Deliver, Host};
use crate::options::ClientOptions;
use crate::reply::{Date, Failure, in_millis, or_failure};

/// One for each thread that uses the package.
#[napi]
pub struct EventLoop {
    host: Rc<Host>,
}

#[napi]
impl EventLoop {
    /// Joins the calling thread's loop until that thread ends.
    #[napi(constructor, catch_unwind)]
    pub fn new(env: Env, deliver: Deliver, poll: bool, worker: bool) -> napi::Result<Self> {
        // The engine's thread and exit hook may outlive a worker that was the only one to load the library.
        napi::bindgen_prelude::retain_current_module_for_unload_safety();
        Ok(Self { host: Host::attach(env, &deliver, poll, worker)? })
    }

    /// Makes a client whose calls run on this loop.
    #[napi(catch_unwind)]
    pub fn client(&self, url: String, options: ClientOptions) -> Either<Client, Failure> {
        let client = options.convert().and_then(|options| onelock::Client::with_options(&url, options));
        or_failure(client.map(|client| Client::new(Rc::clone(&self.host), client)))
    }

    /// Drops a call. False means that its reply will still come.
    #[napi(catch_unwind)]
    pub fn cancel(&self, id: u32) -> bool {
        self.host.cancel(id)
    }

    /// Whether the lease may be trusted now.
    #[napi(catch_unwind)]
    pub fn held(&self, slot: u32) -> bool {
        self.host.leases.borrow().get(slot).held()
    }

    /// The time to the lease's deadline.
    #[napi(catch_unwind)]
    pub fn remaining_ms(&self, slot: u32) -> f64 {
        in_millis(self.host.leases.borrow().get(slot).remaining())
    }

    /// The scheduled time that the lease was claimed for.
    #[napi(catch_unwind)]
    pub fn tick(&self, slot: u32) -> Option<Date> {
        self.host.leases.borrow().get(slot).tick().map(Date)
    }

    /// Why the lease is not held, if it is not.
    #[napi(catch_unwind)]
    pub fn check(&self, slot: u32) -> Option<Failure> {
        self.host.leases.borrow().get(slot).check().err().map(Failure::from)
    }

    /// Replies with the loss, or with nothing once the lease is released.
    #[napi(catch_unwind)]
    pub fn lost(&self, id: u32, slot: u32) -> napi::Result<()> {
        let lost = self.host.leases.borrow().get(slot).lost();
        self.host.listen(id, async move { lost.await.map_or(Ok(()), Err) })
    }

    /// Makes the lease last at least `ms` from now.
    #[napi(catch_unwind)]
    pub fn extend(&self, id: u32, slot: u32, ms: f64) -> napi::Result<()> {
        let lease = LeaseHandle::clone(self.host.leases.borrow().get(slot));
        self.host.start(id, async move { lease.extend(millis("ms", ms)?).await })
    }

    /// Releases the lease and frees its slot.
    #[napi(catch_unwind)]
    pub fn finish(&self, id: u32, slot: u32, failed: bool) -> napi::Result<()> {
        let lease = self.host.leases.borrow_mut().remove(slot);
        self.host.start(id, lease.finish(if failed { Outcome::Failed } else { Outcome::Succeeded }))
    }

    /// Gives back a grant whose caller had cancelled, and frees its slot.
    #[napi(catch_unwind)]
    pub fn undo(&self, slot: u32) {
        self.host.leases.borrow_mut().remove(slot).undo();
    }

    /// Frees the slot of a lease that was garbage collected, without releasing it.
    #[napi(catch_unwind)]
    pub fn abandon(&self, slot: u32) {
        self.host.leases.borrow_mut().abandon(slot);
    }
}
