//! One primary, and what was last found out about its replicas.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{Census, Lookup};
use crate::base::{
    address::Address,
    clock::{Moment, nanos},
    sync::Mutex,
};

/// A census this old is repeated in the background, by the next call that uses it.
const AGING: Duration = Duration::from_secs(1);
/// The same while a replica is about to join. Once it has, its acknowledgement could stand in for that of one which
/// is being promoted.
const AGING_WHILE_JOINING: Duration = Duration::from_millis(100);
/// The same where only the Sentinels can tell that a primary was replaced. A grant there must come early enough for
/// its holder to put it back during the new primary's grace.
const AGING_WITH_NO_WAIT: Duration = Duration::from_millis(300);
/// One that is this many times as old is repeated before it is used. So an idle client asks nothing.
const STALE: u32 = 3;
/// Less than the Sentinels need to get from picking a replica to naming it.
const LATELY: Duration = Duration::from_millis(100);

pub(crate) struct Node {
    pub address: Address,
    pub(super) survey: Arc<Lookup>,
    /// The last census, and when it ended.
    census: Mutex<Option<(Census, Moment)>>,
    replicated: AtomicBool,
    wait_nanos: AtomicU64,
}

impl Node {
    pub(super) fn new(address: Address, may_have_replicas: bool) -> Arc<Self> {
        let (survey, census, wait_nanos) = Default::default();
        Arc::new(Self { address, survey, census, replicated: may_have_replicas.into(), wait_nanos })
    }

    /// Whether grants needed a replica at the last census that succeeded.
    pub(crate) fn is_replicated(&self) -> bool {
        self.replicated.load(Relaxed)
    }

    pub(super) fn record(&self, census: Option<Census>, now: Moment) {
        census.inspect(|census| self.replicated.store(census.needed > 0, Relaxed));
        *self.census.lock() = census.map(|census| (census, now));
    }

    /// How many replicas must acknowledge, if the census can still be used, and whether a new one is due.
    pub(super) fn replicas_at(&self, now: Moment, has_sentinels: bool) -> (Option<u32>, bool) {
        let Some((census, at)) = *self.census.lock() else { return (None, true) };
        let aging = match census {
            Census { one_is_joining: true, .. } => AGING_WHILE_JOINING,
            Census { needed: 0, .. } if has_sentinels => AGING_WITH_NO_WAIT,
            _ => AGING,
        };
        ((now - at < aging * STALE).then_some(census.needed), now - at >= aging)
    }

    pub(super) fn was_confirmed_lately(&self, now: Moment) -> bool {
        self.census.lock().is_some_and(|(_, at)| now - at < LATELY)
    }

    pub(super) fn current_replicas(&self) -> u32 {
        self.census.lock().map_or(0, |(census, _)| census.current)
    }

    /// How long a WAIT needs here, if the replicas have proved slow.
    pub(super) fn wait(&self) -> Duration {
        Duration::from_nanos(self.wait_nanos.load(Relaxed))
    }

    pub(super) fn set_wait(&self, wait: Duration) {
        self.wait_nanos.store(nanos(wait), Relaxed);
    }
}
