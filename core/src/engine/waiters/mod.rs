//! This client's callers in Redis's queues, and the notices that wake them.

mod recheck;

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    future::poll_fn,
    sync::Arc,
    task::{Poll, Waker},
    time::Duration,
};

use redis::from_redis_value;
use rustc_hash::FxHashMap;
use uuid::Uuid;

use self::recheck::Schedule;
use crate::{
    base::{clock::Moment, id, sync::Mutex},
    engine::{Engine, attempt::Attempt, claim::Claim, exit},
    net::{
        io::{Failure, Reactor, Role, must_turn},
        transport::Answer,
    },
    protocol::keys::Keys,
};

/// How many notices are kept that came before the reply which queued their waiter.
const MOST_EARLY: usize = 256;

#[derive(Default)]
pub(crate) struct Waiters(Mutex<State>);

#[derive(Default)]
struct State {
    waiters: FxHashMap<Uuid, Waiter>,
    groups: HashMap<GroupKey, Group>,
    early: VecDeque<(Uuid, Notice)>,
    /// How many hand-overs rechecks have found since the last notice came.
    unheard: u32,
}

/// A lock's key and an inbox's reactor.
type GroupKey = (Arc<str>, u64);

/// The waiters on one name that share an inbox. Redis is asked about the group, never about each of them.
struct Group {
    keys: Keys,
    inbox: Arc<Reactor>,
    /// By entry number.
    line: BTreeMap<u64, Uuid>,
    /// An entry that a request sent at that moment showed still queued. So were all behind it, which are served later.
    seen: (u64, Moment),
    outage: Option<Failure>,
    schedule: Schedule,
}

struct Waiter {
    claim: Arc<Claim>,
    number: u64,
    seen: Moment,
    /// Set from when it is woken until the reply to its own request, which knows better than any recheck.
    asking: bool,
    notice: Option<Notice>,
    waker: Option<Waker>,
}

#[derive(Clone, Copy)]
struct Notice {
    number: u64,
    fence: u64,
}

impl Notice {
    /// It names no entry, so it can only make a waiter ask again.
    const NUDGE: Self = Self { number: 0, fence: 0 };
}

impl Waiter {
    fn nudge(&mut self) -> Option<Waker> {
        self.notice.get_or_insert(Notice::NUDGE);
        self.waker.take()
    }
}

/// What a reply says about an entry and the lock that it waits for.
pub(crate) struct Standing {
    /// 0 if it is not queued.
    pub number: u64,
    pub holder: Vec<u8>,
    expires_in: Option<Duration>,
    sent: Moment,
    subscribed: bool,
}

impl Standing {
    /// Reads "<entry number> <ms left> <holder>".
    pub(crate) fn read(answer: Answer, subscribed: bool) -> Result<Self, Failure> {
        let reply: Vec<u8> = from_redis_value(answer.value)?;
        let (number, ms_left, holder) = fields(&reply).ok_or_else(|| Failure::garbled("no place in the queue"))?;
        let expires_in = ms_left.try_into().ok().map(Duration::from_millis);
        Ok(Self { number, holder: holder.into(), expires_in, sent: answer.sent, subscribed })
    }
}

pub(crate) enum Wake {
    /// The lock was handed to this very entry, at some time after `seen`.
    Handed {
        fence: u64,
        seen: Moment,
    },
    AskAgain,
    /// An exit has taken the caller off the queue.
    Withdrawn,
}

/// One caller's registration, which ends when it is dropped.
pub(crate) struct Place {
    engine: Arc<Engine>,
    uuid: Uuid,
    key: GroupKey,
    inbox: Arc<Reactor>,
}

impl Place {
    pub(crate) fn new(attempt: &Attempt, inbox: &Arc<Reactor>) -> Self {
        let (claim, uuid) = (attempt.claim.clone(), attempt.claim.id.uuid);
        let key = (claim.keys.lock().clone(), inbox.id);
        let mut state = attempt.engine.waiters.0.lock();
        let early = state.early.iter().rposition(|(id, _)| *id == uuid);
        let notice = early.and_then(|index| state.early.remove(index)).map(|(_, notice)| notice);
        state
            .waiters
            .insert(uuid, Waiter { claim, number: 0, seen: Moment::default(), asking: true, notice, waker: None });
        Self { engine: attempt.engine.clone(), uuid, key, inbox: inbox.clone() }
    }

    /// Records the reply that shows this caller queued.
    pub(crate) fn stand(&self, standing: Standing) {
        let mut state = self.engine.waiters.0.lock();
        let State { waiters, groups, .. } = &mut *state;
        let Some(waiter) = waiters.get_mut(&self.uuid) else { return };
        let group = groups.entry(self.key.clone()).or_insert_with(|| Group {
            keys: waiter.claim.keys.clone(),
            inbox: self.inbox.clone(),
            line: BTreeMap::new(),
            seen: (u64::MAX, Moment::default()),
            outage: None,
            schedule: Schedule::default(),
        });
        group.line.remove(&waiter.number);
        group.line.insert(standing.number, self.uuid);
        group.outage = None;
        (waiter.number, waiter.seen, waiter.asking) = (standing.number, standing.sent, false);
        group.plan(&self.engine, &standing);
        let slot = group.keys.slot;
        drop(state);
        if !standing.subscribed {
            self.engine.transport.subscribe(&self.inbox, slot);
        }
    }

    /// Records that this caller's own request failed, so that it depends on the rechecks again.
    pub(crate) fn interrupted(&self, failure: Failure) {
        let mut state = self.engine.waiters.0.lock();
        state.waiters.entry(self.uuid).and_modify(|waiter| waiter.asking = false);
        state.groups.entry(self.key.clone()).and_modify(|group| {
            group.outage = Some(failure);
            group.recheck_at(&self.engine, Moment::now());
        });
    }

    /// Why Redis cannot be reached, if the last that was heard of it was a failure.
    pub(crate) fn outage(&self) -> Option<Failure> {
        let mut state = self.engine.waiters.0.lock();
        state.waiters.entry(self.uuid).and_modify(|waiter| waiter.asking = true);
        state.groups.get(&self.key)?.outage.clone()
    }

    pub(crate) fn wake(&self) -> impl Future<Output = Wake> {
        poll_fn(|cx| {
            let mut state = self.engine.waiters.0.lock();
            let State { waiters, groups, .. } = &mut *state;
            let Some(waiter) = waiters.get_mut(&self.uuid) else { return Poll::Ready(Wake::Withdrawn) };
            let Some(notice) = waiter.notice.take() else {
                waiter.waker = Some(cx.waker().clone());
                must_turn(&self.inbox, Role::Subscriber);
                return Poll::Pending;
            };
            waiter.asking = true;
            // A notice for an earlier entry of this caller tells of a hand-over that has expired since.
            if notice.number != waiter.number {
                return Poll::Ready(Wake::AskAgain);
            }
            let ahead = groups.get(&self.key).map(|group| group.seen).filter(|&(number, _)| number <= waiter.number);
            Poll::Ready(Wake::Handed {
                fence: notice.fence,
                seen: ahead.map_or(waiter.seen, |(_, at)| at.max(waiter.seen)),
            })
        })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if self.engine.birth.forked() {
            return;
        }
        let mut state = self.engine.waiters.0.lock();
        let Some(waiter) = state.waiters.remove(&self.uuid) else { return };
        let Some(group) = state.groups.get_mut(&self.key) else { return };
        group.line.remove(&waiter.number);
        if group.line.is_empty() {
            group.schedule.cancel(&self.engine);
            state.groups.remove(&self.key);
        }
    }
}

impl Waiters {
    pub(crate) fn count(&self) -> usize {
        self.0.lock().waiters.len()
    }

    /// Takes a message from an inbox: "<entry number> <fence> <id>".
    pub(crate) fn notice(&self, payload: &[u8]) {
        let Some((uuid, notice)) = parse_notice(payload) else { return };
        let mut state = self.0.lock();
        state.unheard = 0;
        let Some(waiter) = state.waiters.get_mut(&uuid) else {
            if state.early.len() == MOST_EARLY {
                state.early.pop_front();
            }
            return state.early.push_back((uuid, notice));
        };
        waiter.notice = Some(notice);
        let waker = waiter.waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }

    /// Stops looking after every waiter. The process is ending, so they are woken only if it lives on.
    pub(crate) fn forget_all(&self, engine: &Engine) {
        let mut state = self.0.lock();
        state.groups.drain().for_each(|(_, mut group)| group.schedule.cancel(engine));
        let waiters = std::mem::take(&mut state.waiters);
        drop(state);
        let later = Moment::now() + exit::LIVES_ON;
        waiters
            .into_values()
            .filter_map(|waiter| waiter.waker)
            .for_each(|waker| _ = engine.background.set_timer(later, waker));
    }
}

fn parse_notice(payload: &[u8]) -> Option<(Uuid, Notice)> {
    let (number, fence, id) = fields(payload)?;
    Some((id::parse(id)?.0, Notice { number, fence: fence.try_into().ok()? }))
}

/// Splits "<entry number> <integer> <the rest>".
fn fields(bytes: &[u8]) -> Option<(u64, i64, &[u8])> {
    let mut words = bytes.splitn(3, |&byte| byte == b' ');
    // Redis and Lua write some large numbers with an exponent.
    let mut number = || str::from_utf8(words.next()?).ok()?.parse::<f64>().ok();
    Some((number()? as u64, number()? as i64, words.next()?))
}
