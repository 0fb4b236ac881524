//! A claim on its way to a lease. However that ends, even by being dropped, nothing of it is left in Redis.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use redis::Value;
use rustc_hash::FxHashMap;
use uuid::Uuid;

use crate::{
    base::{
        Error, ErrorKind, LockOptions, Result,
        clock::Moment,
        sync::Mutex,
        terms::{Patience, Terms},
    },
    engine::{Engine, Lease, claim::Claim, exit, lease::Granted, removal::Removal},
    net::{
        io::{Failure, Request},
        transport::{Answer, Errand},
    },
    protocol::keys::Keys,
};

/// How many grants may arrive already expired before the ttl is taken to be too short for this network.
const MOST_EXPIRED: u32 = 3;

/// The claims whose calls are still running.
#[derive(Default)]
pub(crate) struct Attempts(Mutex<FxHashMap<Uuid, Arc<Claim>>>);

impl Attempts {
    fn remove(&self, claim: &Claim) -> bool {
        self.0.lock().remove(&claim.id.uuid).is_some()
    }

    /// Takes them all out of Redis for good. The thread or loop that runs a call may never get another turn.
    pub(crate) fn withdraw_all(&self, engine: &Arc<Engine>) {
        let claims = std::mem::take(&mut *self.0.lock());
        claims.into_values().for_each(|claim| drop(Removal::bar(engine.clone(), claim)));
    }
}

pub(crate) struct Attempt {
    pub engine: Arc<Engine>,
    pub claim: Arc<Claim>,
    pub started: Moment,
    /// Whether Redis's last reply showed a lock or a queue entry of this claim.
    pub present: bool,
    expired: u32,
    settled: bool,
}

impl Attempt {
    pub(crate) fn new(engine: Arc<Engine>, name: &str, options: &LockOptions, scheduled: bool) -> Result<Self> {
        let started = Moment::now();
        let claim = Arc::new(Claim {
            keys: Keys::new(&engine.config().prefix, name)?,
            terms: Terms::new(options)?,
            id: engine.ids.next(started),
            token: options.token.as_deref().map(Box::from),
            scheduled,
            doubt: Default::default(),
            inbox: Default::default(),
        });
        engine.attempts.0.lock().insert(claim.id.uuid, claim.clone());
        Ok(Self { engine, claim, started, present: false, expired: 0, settled: false })
    }

    /// Ends the call with `outcome`, unless an exit has withdrawn the claim meanwhile.
    pub(crate) async fn conclude<T>(&self, outcome: Result<T>) -> Result<T> {
        if self.engine.attempts.remove(&self.claim) {
            return outcome;
        }
        drop(outcome);
        self.turn_away().await
    }

    /// Fails a call that an exit has overtaken.
    pub(crate) async fn turn_away<T>(&self) -> Result<T> {
        // Most likely the process ends first, and its caller has no error to print.
        let pause = async {
            self.engine.background.sleep(exit::LIVES_ON).await;
            Err(Error::closed())
        };
        self.engine.while_open(Box::pin(pause).as_mut()).await
    }

    /// Sends a request that may take the lock; `grants` says of a reply whether it did.
    pub(crate) async fn ask(&self, request: &Request, grants: fn(&Value) -> bool) -> Result<Answer, Failure> {
        let transport = &self.engine.transport;
        transport
            .run(&Errand { grants: Some(grants), ..transport.errand(self.claim.keys.slot, request, &self.claim.doubt) })
            .await
    }

    /// Turns the reply to a request made at `sent` into a lease. `None` if it came too late to be of use: ask again.
    pub(crate) fn take(&mut self, fence: u64, sent: Moment, tick: Option<SystemTime>) -> Result<Option<Lease>> {
        self.present = true;
        let (now, until) = (Moment::now(), sent.trusted_for(self.claim.terms.ttl));
        if now < until {
            return Ok(Some(self.settle(Granted { fence, tick, at: sent, until, now, in_full: true })));
        }
        self.expired += 1;
        if self.expired < MOST_EXPIRED {
            return Ok(None);
        }
        let message =
            format!("Redis took {:?} to answer, which outlasts the ttl of {:?}", now - sent, self.claim.terms.ttl);
        Err(Error::new(ErrorKind::Unavailable, message))
    }

    pub(crate) fn settle(&mut self, granted: Granted) -> Lease {
        self.settled = true;
        if self.claim.doubt.unanswered() {
            drop(Removal::mark(self.engine.clone(), self.claim.clone()));
        }
        Lease::start(&self.engine, self.claim.clone(), granted, self.started)
    }

    /// Sleeps before try number `made + 1`. False if there is to be none.
    pub(crate) async fn pause(&self, patience: Patience, made: u32) -> bool {
        let Patience::Retry { attempts, delay, wait } = patience else { return false };
        let left = (self.started + wait) - Moment::now();
        let again = made < attempts && !left.is_zero();
        if again {
            self.engine.background.sleep(delay.min(left)).await;
        }
        again
    }

    /// Fails the call. A grant that replicas did not acknowledge is undone first, while the primary still answers.
    pub(crate) async fn fail(&mut self, failure: Failure) -> Error {
        if self.claim.doubt.unacknowledged() {
            let undo = self.undo();
            self.engine.background.until(Moment::now() + Duration::from_millis(100), Box::pin(undo.run())).await;
        }
        failure.into()
    }

    fn undo(&mut self) -> Removal {
        self.settled = true;
        Removal::undo(self.engine.clone(), self.claim.clone(), &self.claim.entry(&self.engine.transport.pool))
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        if self.engine.birth.forked() {
            return;
        }
        let doubt = &self.claim.doubt;
        if !self.settled && (self.present || doubt.unanswered() || doubt.unacknowledged()) {
            drop(self.undo());
        }
        self.engine.attempts.remove(&self.claim);
    }
}
