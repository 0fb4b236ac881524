//! Asks Redis about each name that is waited on. A notice only saves time; this is what makes waiting reliable.

use std::{
    sync::{Arc, Weak},
    task::{Wake, Waker},
    time::Duration,
};

use uuid::Uuid;

use super::{Group, GroupKey, Standing, State, Waiters};
use crate::{
    base::{clock::Moment, id, names},
    engine::Engine,
    net::io::{Connection, Failure, Timer},
    protocol::scripts,
};

/// Well inside the 4 s for which a recheck keeps the client's entries alive.
const CALM: Duration = Duration::from_secs(1);
/// When no notice will come: the holder is foreign, or pub/sub is denied.
const POLL: Duration = Duration::from_millis(80);

#[derive(Default)]
pub(super) struct Schedule {
    timer: Option<Timer>,
    /// While a recheck runs: the time asked for the next.
    running: Option<Moment>,
}

impl Schedule {
    pub(super) fn cancel(&mut self, engine: &Engine) {
        if let Some(timer) = self.timer.take() {
            engine.background.cancel_timer(timer);
        }
    }
}

struct Alarm(Weak<Engine>, GroupKey);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        if let Some(engine) = self.0.upgrade() {
            engine.background.clone().spawn(async move { _ = recheck(&engine, &self.1).await });
        }
    }
}

impl Group {
    /// Sets the next recheck by what a reply has shown.
    pub(super) fn plan(&mut self, engine: &Arc<Engine>, standing: &Standing) {
        let holder = &standing.holder;
        let ours = id::parse(holder).is_some()
            || [names::REVOKED, names::MIN_HOLD].iter().any(|value| value.as_bytes() == holder);
        let pause = match standing.subscribed {
            true if ours => CALM,
            // The subscription came up during the request, so a notice may have been missed.
            false if engine.transport.subscriber(&self.inbox, self.keys.slot).is_some() => Duration::ZERO,
            _ => POLL,
        };
        let expiry = standing.expires_in.map_or(pause, |left| left + Duration::from_millis(1));
        self.recheck_at(engine, Moment::now() + pause.min(expiry));
    }

    /// Brings the next recheck forward to `at`.
    pub(super) fn recheck_at(&mut self, engine: &Arc<Engine>, at: Moment) {
        if let Some(next) = &mut self.schedule.running {
            *next = at.min(*next);
        } else if self.schedule.timer.is_none_or(|timer| at < timer.at) {
            self.schedule.cancel(engine);
            let alarm = Alarm(Arc::downgrade(engine), (self.keys.lock().clone(), self.inbox.id));
            self.schedule.timer = Some(engine.background.set_timer(at, Arc::new(alarm).into()));
        }
    }
}

impl Waiters {
    /// After a subscriber has come or gone, Redis must be told and a notice may have been missed.
    pub(crate) fn recheck_all(&self, engine: &Arc<Engine>, subscriber: &Connection) {
        let (mut state, now) = (self.0.lock(), Moment::now());
        let groups = state.groups.values_mut().filter(|group| group.inbox.id == subscriber.reactor.id);
        groups.for_each(|group| group.recheck_at(engine, now));
    }
}

async fn recheck(engine: &Arc<Engine>, key: &GroupKey) -> Option<()> {
    let transport = &engine.transport;
    let (keys, inbox, oldest, entry) = {
        let mut state = engine.waiters.0.lock();
        let State { waiters, groups, .. } = &mut *state;
        let group = groups.get_mut(key).filter(|group| group.schedule.running.is_none())?;
        let (&number, &uuid) = group.line.first_key_value()?;
        group.schedule.cancel(engine);
        group.schedule.running = Some(Moment::NEVER);
        (group.keys.clone(), group.inbox.clone(), (number, uuid), waiters.get(&uuid)?.claim.entry(&transport.pool))
    };
    transport.subscribe(&inbox, keys.slot);
    let subscriber = transport.subscriber(&inbox, keys.slot);
    // A hand-over can be taken on its notice alone only while the view of the replicas is fresh.
    transport.topology.known(keys.slot).inspect(|node| _ = transport.topology.replicas_now(node));

    let mut request = scripts::RECHECK.call(4);
    request.command.arg(&**keys.lock()).arg(keys.queue()).arg(keys.fence()).arg(keys.owner());
    request
        .command
        .arg(transport.pool.inbox(inbox.id))
        .arg(if subscriber.is_some() { "sub" } else { "poll" })
        .arg(entry);
    let standing = transport.query(keys.slot, &request).await;
    let standing = standing.and_then(|answer| Standing::read(answer, subscriber.is_some()));

    let (wakers, deaf) = engine.waiters.0.lock().apply(engine, key, oldest, standing)?;
    // A subscriber never writes, so it can be dead or half open without our seeing it.
    if let Some(subscriber) = subscriber.filter(|_| deaf) {
        subscriber.fail(Failure::passing("the subscription has missed a notice"));
    }
    wakers.into_iter().for_each(Waker::wake);
    Some(())
}

impl State {
    /// Acts on a recheck. Returns whom to wake, and whether notices seem to be going astray.
    fn apply(
        &mut self,
        engine: &Arc<Engine>,
        key: &GroupKey,
        oldest: (u64, Uuid),
        standing: Result<Standing, Failure>,
    ) -> Option<(Vec<Waker>, bool)> {
        let (waiters, group) = (&mut self.waiters, self.groups.get_mut(key)?);
        let next = group.schedule.running.take().unwrap_or(Moment::NEVER);
        group.recheck_at(engine, next.min(Moment::now() + CALM));
        group.outage = standing.as_ref().err().filter(|failure| failure.passes()).cloned();

        let (mut wakers, mut deaf) = (Vec::new(), false);
        let all_ask_again = match &standing {
            Ok(standing) => {
                group.plan(engine, standing);
                let holder = id::parse(&standing.holder).map(|(uuid, ..)| uuid);
                if let Some(waiter) = holder.and_then(|uuid| waiters.get_mut(&uuid)) {
                    self.unheard += u32::from(standing.subscribed && waiter.notice.is_none() && !waiter.asking);
                    wakers.extend(waiter.nudge());
                }
                if standing.number == oldest.0 {
                    group.seen = (oldest.0, standing.sent);
                }
                let waiter = waiters.get(&oldest.1).filter(|waiter| waiter.number == oldest.0 && !waiter.asking);
                let missing = waiter.filter(|_| standing.number != oldest.0 && holder != Some(oldest.1));
                // One notice that has not come may only be on its way.
                deaf = missing.is_some_and(|waiter| waiter.notice.is_none()) || self.unheard > 1;
                self.unheard = if deaf { 0 } else { self.unheard };
                missing.is_some()
            }
            Err(failure) => {
                group.recheck_at(engine, Moment::now() + POLL);
                // Each waiter gets the refusal from a request of its own.
                !failure.passes()
            }
        };
        if all_ask_again {
            wakers.extend(group.line.values().filter_map(|uuid| waiters.get_mut(uuid)?.nudge()));
        }
        Some((wakers, deaf))
    }
}
