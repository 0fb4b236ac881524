//! Asks Redis about each name that is waited on. A notice only saves time; this is what makes waiting reliable.

use std::{
    sync::{Arc, Weak},
    task::{Wake, Waker},
    time::Duration,
};

use super::{Group, GroupKey, State, Waiters, line::SLOW_TO_WAKE};
use crate::{
    base::{clock::Moment, id, names},
    net::io::{Background, Timer},
    protocol::{
        Standing,
        ops::{self, Listening},
    },
};

/// Well inside the 4 s for which a recheck keeps the client's entries alive.
const CALM: Duration = Duration::from_secs(1);
/// When no notice will come: the holder is foreign, or pub/sub is denied.
const POLL: Duration = Duration::from_millis(80);

/// How long after a reply with this `standing` the next recheck is due.
pub(super) fn pause(standing: &Standing, listening: Listening) -> Duration {
    let holder = &standing.holder;
    let will_notify =
        id::parse(holder).is_some() || [names::REVOKED, names::MIN_HOLD].iter().any(|value| value.as_bytes() == holder);
    let pause = if will_notify && listening == Listening::Subscribed { CALM } else { POLL };
    standing.expires_in.map_or(pause, |left| pause.min(left + Duration::from_millis(1)))
}

#[derive(Default)]
pub(super) struct NextRecheck {
    timer: Option<Timer>,
    /// While a recheck runs: the time asked for the next.
    running: Option<Moment>,
}

impl NextRecheck {
    pub(super) fn cancel(&mut self, background: &Background) {
        self.timer.take().inspect(|&timer| background.cancel_timer(timer));
    }
}

struct Alarm(Weak<Waiters>, GroupKey);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        if let Some(waiters) = self.0.upgrade() {
            waiters.background.clone().spawn(async move { _ = waiters.recheck(&self.1).await });
        }
    }
}

impl Group {
    /// Sets the next recheck by what a reply has shown.
    pub(super) fn plan(&mut self, all: &Arc<Waiters>, standing: &Standing, listening: Listening) {
        // If the subscription came up during the request, a notice may have been missed.
        let came_up = listening == Listening::Polling && all.store.listening(&self.inbox, self.slot) != listening;
        self.recheck_at(all, Moment::now() + if came_up { Duration::ZERO } else { pause(standing, listening) });
    }

    /// Brings the next recheck forward to `at`.
    pub(super) fn recheck_at(&mut self, all: &Arc<Waiters>, at: Moment) {
        if let Some(next) = &mut self.next.running {
            *next = at.min(*next);
        } else if self.next.timer.is_none_or(|timer| at < timer.at) {
            self.next.cancel(&all.background);
            let alarm = Alarm(Arc::downgrade(all), self.key.clone());
            self.next.timer = Some(all.background.set_timer(at, Arc::new(alarm).into()));
        }
    }
}

impl Waiters {
    /// After a subscription has come or gone, Redis must be told and a notice may have been missed.
    pub(in crate::engine) fn recheck_all(self: &Arc<Self>, inbox: u64) {
        let (mut state, now) = (self.state.lock(), Moment::now());
        state
            .groups
            .values_mut()
            .filter(|group| group.inbox.id() == inbox)
            .for_each(|group| group.recheck_at(self, now));
    }

    async fn recheck(self: &Arc<Self>, key: &GroupKey) -> Option<()> {
        let (store, began) = (&self.store, Moment::now());
        let (inbox, slot, oldest, first, asleep) = {
            let mut state = self.state.lock();
            let State { waiters, groups, .. } = &mut *state;
            let group = groups.get_mut(key).filter(|group| group.next.running.is_none())?;
            let oldest = group.line.oldest()?;
            group.next.cancel(&self.background);
            group.next.running = Some(Moment::NEVER);
            let asleep: Vec<_> = group.line.asleep(waiters, began).map(|waiter| waiter.who.clone()).collect();
            (group.inbox.clone(), group.slot, oldest, waiters.get(&oldest.1)?.who.clone(), asleep)
        };
        store.subscribe(&inbox, slot);
        let listening = store.listening(&inbox, slot);
        // A hand-over can be taken on its notice alone only while this is known.
        store.needs_no_replica(slot);
        let op = ops::recheck(&store.name_of(&inbox), listening, &first, asleep.iter().map(Arc::as_ref));
        let standing = store.query(&op).await;

        let (mut state, now) = (self.state.lock(), Moment::now());
        let State { waiters, groups, unheard, .. } = &mut *state;
        let group = groups.get_mut(key)?;
        let next = group.next.running.take().unwrap_or(Moment::NEVER);
        group.recheck_at(self, next.min(now + CALM));
        group.outage = standing.as_ref().err().filter(|failure| failure.passes()).cloned();
        let (wakers, is_deaf) = match standing {
            Ok(standing) => {
                let findings = group.line.rechecked(waiters, oldest, &standing, began, now);
                group.plan(self, &standing, listening);
                if group.line.has_called() {
                    group.recheck_at(self, now + SLOW_TO_WAKE);
                }
                *unheard += u32::from(findings.unheard && listening == Listening::Subscribed);
                let is_deaf = findings.missed || *unheard > 1;
                *unheard = if is_deaf { 0 } else { *unheard };
                (findings.wakers, is_deaf)
            }
            Err(failure) => {
                group.recheck_at(self, now + POLL);
                // Each waiter gets a refusal from a request of its own.
                (if failure.passes() { Vec::new() } else { group.line.call_all(waiters, now) }, false)
            }
        };
        drop(state);
        if is_deaf && listening == Listening::Subscribed {
            store.unsubscribe(&inbox, slot);
        }
        wakers.into_iter().for_each(Waker::wake);
        Some(())
    }
}
