//! Takes a claim out of Redis: the release of a lease, or the clean-up after an acquire that was given up.

use std::{
    future::poll_fn,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
    time::Duration,
};

use redis::{Value, cmd};
use rustc_hash::FxHashMap;

use crate::{
    base::{
        Event, EventKind, LossReason, Outcome,
        clock::{Moment, millis},
        error::Quoted,
        sync::Mutex,
    },
    engine::{
        Engine,
        claim::{Claim, lock_call},
        lease::verdict,
    },
    net::{
        io::{Failure, Request},
        transport::Doubt,
    },
    protocol::scripts,
};

/// How long an id stays refused, against a request of its own that is still on its way.
const MARKER: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(200);

/// Once made it is carried out: dropped unfinished, it goes on in the background until `give_up`.
pub(crate) struct Removal(Option<Arc<Job>>);

struct Job {
    engine: Arc<Engine>,
    claim: Arc<Claim>,
    request: Request,
    doubt: Doubt,
    give_up: Moment,
    /// Whether it has been left to the background.
    left: AtomicBool,
}

/// The removals that have not reached Redis yet, which an exit waits for.
#[derive(Default)]
pub(crate) struct Removals(Mutex<FxHashMap<usize, Weak<Job>>>);

impl Removals {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Has the background send them all. The thread or loop that began one may never get another turn.
    pub(crate) fn take_over(&self) {
        let jobs: Vec<_> = self.0.lock().values().filter_map(Weak::upgrade).collect();
        for job in jobs {
            job.doubt.add_a_repeat();
            job.leave_to_background();
        }
    }
}

impl Removal {
    /// The release of a lease whose key lasts until about `expiry`.
    pub(crate) fn release(engine: Arc<Engine>, claim: Arc<Claim>, outcome: Outcome, expiry: Moment) -> Self {
        let marked = claim.doubt.unanswered();
        let give_up = if marked { expiry.max(Moment::now() + MARKER / 2) } else { expiry };
        Self::new(Self::request(&claim, outcome.as_str(), marked, ""), engine, claim, give_up)
    }

    /// Undoes whatever an acquire did: its lock, its tick and its `entry` in the queue.
    pub(crate) fn undo(engine: Arc<Engine>, claim: Arc<Claim>, entry: &str) -> Self {
        let (marked, give_up) = (claim.doubt.unanswered(), Moment::now() + claim.terms.expiry().max(MARKER / 2));
        Self::new(Self::request(&claim, "undo", marked, entry), engine, claim, give_up)
    }

    /// The same for a claim whose call is still running, and must not get back in.
    pub(crate) fn bar(engine: Arc<Engine>, claim: Arc<Claim>) -> Self {
        let request = Self::request(&claim, "undo", true, &claim.entry(&engine.transport.pool));
        Self::new(request, engine, claim, Moment::now() + MARKER / 2)
    }

    /// Leaves only the marker, for a grant that may end by its token or its expiry and so get no release of its own.
    pub(crate) fn mark(engine: Arc<Engine>, claim: Arc<Claim>) -> Self {
        let request =
            cmd("SET").arg(claim.keys.gone(claim.id.uuid_text())).arg("").arg("PX").arg(millis(MARKER)).into();
        Self::new(request, engine, claim, Moment::now() + MARKER / 2)
    }

    /// `marked` leaves the marker, and `entry` is a member of the queue to take out, or empty.
    fn request(claim: &Claim, outcome: &str, marked: bool, entry: &str) -> Request {
        let plain = claim.is_plain() && !marked && entry.is_empty();
        let mut request = lock_call(&scripts::RELEASE, &claim.keys, claim.id.uuid_text(), if plain { 3 } else { 7 });
        request.command.arg(claim.id.as_str());
        if !plain {
            let marker_ms = if marked { millis(MARKER) } else { 0 };
            request.command.arg(claim.token.as_deref().unwrap_or_default()).arg(outcome).arg(marker_ms).arg(entry);
        }
        request
    }

    fn new(request: Request, engine: Arc<Engine>, claim: Arc<Claim>, give_up: Moment) -> Self {
        let job = Arc::new(Job { engine, claim, request, doubt: Doubt::default(), give_up, left: false.into() });
        job.engine.removals.0.lock().insert(job.key(), Arc::downgrade(&job));
        Self(Some(job))
    }

    /// Tries for the client's timeout, and leaves the rest to the background. Says why, if the lock was not ours.
    pub(crate) async fn run(mut self) -> Option<LossReason> {
        let job = self.0.as_ref()?;
        match job.send().await {
            Ok(reply) => {
                // An earlier try may be what removed it.
                let loss =
                    verdict(&reply).err().filter(|&reason| reason == LossReason::Revoked || !job.doubt.unanswered());
                self.0 = None;
                loss
            }
            Err(failure) => {
                let (name, cause) = (job.claim.name(), failure.message);
                let message = format!(
                    "lock {} could not be released, and stays taken until a retry works or it expires: {cause}",
                    Quoted(name)
                );
                job.engine.hub.emit(true, || Event::new(EventKind::ReleaseFailed, Some(name), message));
                None
            }
        }
    }

    /// Returns once the request is on the caller's connection, where the caller's next request follows it in order.
    pub(crate) async fn post(self) {
        let Some(job) = self.0.clone() else { return };
        let mut run = Box::pin(self.run());
        let finished = poll_fn(|cx| match run.as_mut().poll(cx) {
            Poll::Pending if !job.doubt.unanswered() => Poll::Pending,
            polled => Poll::Ready(polled.is_ready()),
        });
        if !finished.await {
            job.engine.background.spawn(async { _ = run.await });
        }
    }
}

impl Job {
    async fn send(&self) -> Result<Value, Failure> {
        let transport = &self.engine.transport;
        Ok(transport.run(&transport.errand(self.claim.keys.slot, &self.request, &self.doubt)).await?.value)
    }

    fn leave_to_background(self: Arc<Self>) {
        if !self.engine.birth.forked() && !self.left.swap(true, Ordering::Relaxed) {
            self.engine.background.clone().spawn(self.persist());
        }
    }

    async fn persist(self: Arc<Self>) {
        // One try even past the expiry, for the sake of the tick's record.
        while self.send().await.is_err() && Moment::now() < self.give_up {
            self.engine.background.sleep(RETRY).await;
        }
        self.end();
    }

    fn end(&self) {
        if !self.engine.birth.forked() {
            self.engine.removals.0.lock().remove(&self.key());
        }
    }

    fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.end();
    }
}

impl Drop for Removal {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Job::leave_to_background);
    }
}
