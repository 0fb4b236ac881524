//! Whether a lease is valid, and the one way in which it ends.

use std::{
    mem,
    sync::{Arc, MutexGuard, Weak},
    time::{Duration, SystemTime},
};

use crate::{
    base::{Error, Event, EventKind, LossReason, clock::Moment, error::Quoted, os::Birth, sync::Mutex},
    engine::{Engine, claim::Claim, removal::Removal},
    net::io::Timer,
};

/// What a lease starts from.
pub(crate) struct Granted {
    pub fence: u64,
    pub tick: Option<SystemTime>,
    /// When `max_hold` starts to count.
    pub at: Moment,
    pub until: Moment,
    pub now: Moment,
    /// False for a hand-over, whose expiry is short of the ttl.
    pub in_full: bool,
}

pub(super) struct State {
    pub claim: Arc<Claim>,
    pub fence: u64,
    pub tick: Option<SystemTime>,
    pub granted: Moment,
    engine: Weak<Engine>,
    birth: Birth,
    pub status: Mutex<Status>,
}

#[derive(Default)]
pub(super) struct Status {
    pub until: Moment,
    pub end: Option<End>,
    /// Whether the expiry in Redis already reaches `max_hold`, so that there is nothing more to renew.
    pub capped: bool,
    pub timer: Option<Timer>,
    pub renewing: bool,
    /// Whether the holder has called release, after a loss too.
    handed_back: bool,
    ended: Option<event_listener::Event>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Released,
    Lost(LossReason),
}

/// Reports a release when it is dropped, by when Redis may have shown that the lease was in fact lost.
pub(super) struct Ending {
    lease: Arc<State>,
    engine: Arc<Engine>,
    at: Moment,
    pub loss: Option<LossReason>,
}

impl Drop for Ending {
    fn drop(&mut self) {
        self.lease.report_end(&self.engine, self.at, self.loss);
    }
}

impl State {
    pub(super) fn start(engine: &Arc<Engine>, claim: Arc<Claim>, granted: Granted, asked: Moment) -> Arc<Self> {
        let Granted { fence, tick, at, until, now, in_full } = granted;
        let status = Status { until, capped: in_full && claim.terms.ttl >= claim.terms.max_hold, ..Status::default() };
        let (birth, weak) = (engine.birth, Arc::downgrade(engine));
        let state = Arc::new(Self { claim, fence, tick, granted: at, engine: weak, birth, status: Mutex::new(status) });
        engine.hub.counters.acquired.add();
        engine.hub.counters.waited(now - asked);
        engine.hub.emit(false, || state.event(EventKind::Acquired, "was acquired", now - asked));
        engine.leases.add(engine, &state);
        state.plan_first(engine, now, in_full);
        state
    }

    /// `None` in a forked child, and once a closed client has wound down.
    pub(super) fn engine(&self) -> Option<Arc<Engine>> {
        if self.birth.forked() { None } else { self.engine.upgrade() }
    }

    /// The status, with a deadline that has passed already turned into a loss. The clock is read under the mutex, so a
    /// lease that anyone has seen lost cannot be revived by a renewal's late reply.
    pub(super) fn current(&self) -> (MutexGuard<'_, Status>, Moment) {
        let status = self.status.lock();
        let now = Moment::now();
        if status.end.is_some() || now < status.until {
            return (status, now);
        }
        let reason = match self.claim.terms.renew {
            _ if status.capped => LossReason::MaxHold,
            true => LossReason::Unreachable,
            false => LossReason::Expired,
        };
        self.end(status, End::Lost(reason), now);
        (self.status.lock(), now)
    }

    pub(super) fn remaining(&self) -> Result<Duration, LossReason> {
        if self.birth.forked() {
            return Err(LossReason::Forked);
        }
        let (status, now) = self.current();
        match status.end {
            None => Ok(status.until - now),
            Some(End::Released) => Err(LossReason::Released),
            Some(End::Lost(reason)) => Err(reason),
        }
    }

    pub(super) async fn ended(&self) -> End {
        while !self.birth.forked() {
            let ended = {
                let (mut status, _) = self.current();
                match status.end {
                    Some(end) => return end,
                    None => status.ended.get_or_insert_default().listen(),
                }
            };
            ended.await;
        }
        End::Released
    }

    pub(super) fn lose(&self, reason: LossReason) {
        let (status, now) = self.current();
        self.end(status, End::Lost(reason), now);
    }

    /// Ends the lease for its holder before anything is sent, and makes the removal of its key, from the
    /// engine, the earlier loss if any, and the key's expiry. After a loss that is left to the background: the key may
    /// still be there, but Redis may also be what failed.
    pub(super) fn hand_back(
        self: &Arc<Self>,
        removal: impl FnOnce(Arc<Engine>, Option<LossReason>, Moment) -> Removal,
    ) -> Result<Option<(Removal, Ending)>, LossReason> {
        if self.birth.forked() {
            return Ok(None);
        }
        let engine = self.engine();
        let (mut status, now) = self.current();
        if mem::replace(&mut status.handed_back, true) {
            return Ok(None);
        }
        let loss = if let Some(End::Lost(reason)) = status.end { Some(reason) } else { None };
        // Made under the mutex, so that an exit finds either the lease or its removal.
        let removal = engine.map(|engine| (removal(engine.clone(), loss, status.until), engine));
        self.end(status, End::Released, now);
        let ending = |engine| Ending { lease: self.clone(), engine, at: now, loss: None };
        loss.map_or_else(|| Ok(removal.map(|(removal, engine)| (removal, ending(engine)))), Err)
    }

    fn end(&self, mut status: MutexGuard<'_, Status>, end: End, now: Moment) {
        if status.end.is_some() {
            return;
        }
        status.end = Some(end);
        let (timer, ended) = (status.timer.take(), status.ended.take());
        drop(status);
        let engine = self.engine();
        if let Some(engine) = &engine {
            timer.inspect(|&timer| engine.background.cancel_timer(timer));
            engine.leases.remove(self);
            if let End::Lost(reason) = end {
                self.report_end(engine, now, Some(reason));
            }
        }
        ended.inspect(|ended| _ = ended.notify(usize::MAX));
    }

    fn report_end(&self, engine: &Engine, at: Moment, loss: Option<LossReason>) {
        let (hub, held) = (&engine.hub, at - self.granted);
        hub.counters.was_held(held);
        let Some(reason) = loss else {
            hub.counters.released.add();
            return hub.emit(false, || self.event(EventKind::Released, "was released", held));
        };
        hub.counters.lost.add();
        hub.emit(true, || Event {
            reason: Some(reason.as_str()),
            message: Error::lost(self.claim.name(), reason).to_string(),
            ..self.event(EventKind::Lost, "", held)
        });
    }

    pub(super) fn report_leak(&self) {
        let what = "was garbage collected without a release, and stays held until the process ends";
        self.engine().inspect(|engine| {
            engine.hub.emit(true, || self.event(EventKind::Leaked, what, Moment::now() - self.granted))
        });
    }

    pub(super) fn event(&self, kind: EventKind, what: &str, duration: Duration) -> Event {
        let name = self.claim.name();
        let event = Event::new(kind, Some(name), format!("lock {} {what}", Quoted(name)));
        Event { fence: Some(self.fence), duration: Some(duration), ..event }
    }
}
