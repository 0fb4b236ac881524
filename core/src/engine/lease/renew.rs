//! Keeps a lease alive from the engine's own thread, whatever its holder's thread is doing.

use std::{
    sync::{Arc, MutexGuard},
    task::Wake,
    time::Duration,
};

use redis::Value;

use super::state::{State, Status};
use crate::{
    base::{Error, EventKind, LossReason, Result, clock::Moment, terms},
    engine::Engine,
    net::{
        io::Failure,
        transport::{Doubt, Errand},
    },
};

/// How long a holder keeps a hand-over before it is worth a renewal to the full ttl.
const A_MOMENT: Duration = Duration::from_millis(100);
/// The least silence after which a renewal gives up a connection, which other leases share.
const LEAST_PATIENCE: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_millis(100);

/// Reads the reply of a script that answers 1 for a lock that is ours.
pub(crate) fn verdict(reply: &Value) -> Result<(), LossReason> {
    match reply {
        Value::Int(1) => Ok(()),
        Value::Int(-1) => Err(LossReason::Revoked),
        _ => Err(LossReason::Gone),
    }
}

/// A lease is its own timer's waker: the time has come to renew it, or to end it.
impl Wake for State {
    fn wake(self: Arc<Self>) {
        if let Some(engine) = self.engine() {
            self.renew_now(&engine);
        }
    }
}

impl State {
    pub(super) fn plan_first(self: &Arc<Self>, engine: &Engine, now: Moment, in_full: bool) {
        let status = self.status.lock();
        let soon = (!in_full).then(|| now + A_MOMENT.min((status.until - now) / 3));
        self.plan(engine, status, soon);
    }

    /// Sets the timer: for a renewal `at` that time or when a third of the ttl has gone, or else for the deadline.
    fn plan(self: &Arc<Self>, engine: &Engine, mut status: MutexGuard<'_, Status>, at: Option<Moment>) {
        if status.end.is_some() || status.renewing {
            return;
        }
        let terms = &self.claim.terms;
        let at = if terms.renew && !status.capped {
            // Renewals that are nearly due together go out in one write.
            at.unwrap_or(status.until.before(terms.ttl * 2 / 3)).floor((terms.ttl / 30).min(A_MOMENT / 2))
        } else {
            status.until
        };
        let earlier = status.timer.replace(engine.background.set_timer(at, self.clone().into()));
        earlier.inspect(|&timer| engine.background.cancel_timer(timer));
    }

    /// Renews the lease in the background, or only checks it if it does not renew.
    pub(super) fn renew_now(self: &Arc<Self>, engine: &Arc<Engine>) {
        let (mut status, _) = self.current();
        if status.end.is_none() && !std::mem::replace(&mut status.renewing, true) {
            drop(status);
            engine.background.spawn(self.clone().renew(engine.clone()));
        }
    }

    async fn renew(self: Arc<Self>, engine: Arc<Engine>) {
        let mut warned = false;
        while let Ok(left) = self.remaining() {
            let (terms, now) = (&self.claim.terms, Moment::now());
            let renews = terms.renew && !self.status.lock().capped;
            let patience = (left / 2).max(LEAST_PATIENCE).min(engine.config().patience());
            let push = self.push(&engine, if renews { terms.ttl } else { Duration::ZERO }, patience);
            match engine.background.until(now + left, push).await {
                Some(Ok(())) => break,
                Some(Err(Failure { message, .. })) => {
                    engine.hub.counters.renewals_failed.add();
                    let event = || {
                        self.event(
                            EventKind::RenewalFailed,
                            &format!("could not be renewed yet: {message}"),
                            now - self.granted,
                        )
                    };
                    engine.hub.emit(!std::mem::replace(&mut warned, true), event);
                    engine.background.sleep(RETRY.min(self.remaining().unwrap_or_default())).await;
                }
                None => {}
            }
        }
        let mut status = self.status.lock();
        status.renewing = false;
        self.plan(&engine, status, None);
    }

    pub(super) async fn extend(self: &Arc<Self>, duration: Duration) -> Result<()> {
        let duration = terms::span("the extension", duration)?;
        let held = || self.remaining().map_err(|reason| Error::lost(self.claim.name(), reason));
        held()?;
        let max_hold = self.claim.terms.max_hold;
        if Moment::now() + duration > self.granted + max_hold {
            return Err(Error::invalid(format!("an extension by {duration:?} would go past max_hold ({max_hold:?})")));
        }
        let engine = self.engine().ok_or_else(Error::closed)?;
        let pushed = self.push(&engine, duration, engine.config().patience()).await;
        held()?;
        self.plan(&engine, self.status.lock(), None);
        Ok(pushed?)
    }

    /// Asks for an expiry of `wanted`, up to `max_hold`, and moves the deadline or ends the lease by the reply.
    async fn push(&self, engine: &Engine, wanted: Duration, patience: Duration) -> Result<(), Failure> {
        let cap = self.granted + self.claim.terms.max_hold;
        let room = cap - Moment::now();
        let ttl = wanted.min(room);
        let (request, doubt) = (self.claim.renewal(ttl), Doubt::default());
        let grants: Option<fn(&Value) -> bool> = (!ttl.is_zero()).then_some(|reply| verdict(reply).is_ok());
        let answer = engine
            .transport
            .run(&Errand { slot: self.claim.keys.slot, request: &request, grants, patience, doubt: &doubt })
            .await?;
        match verdict(&answer.value) {
            Ok(()) => {
                let (mut status, _) = self.current();
                status.until = status.until.max(answer.sent.trusted_for(ttl).min(cap));
                status.capped |= wanted >= room;
            }
            Err(reason) => self.lose(reason),
        }
        Ok(())
    }
}
