//! The leases that a client holds now.

use std::{collections::HashMap, sync::Arc};

use super::{LeaseHandle, State};
use crate::{
    base::{LossReason, address::Address, sync::Mutex},
    engine::Engine,
    protocol::keys::Keys,
};

#[derive(Default)]
pub(crate) struct Leases(Mutex<Held>);

#[derive(Default)]
struct Held {
    by_key: HashMap<Arc<str>, Arc<State>>,
    /// Keeps the engine running for these leases after their client is closed or dropped.
    engine: Option<Arc<Engine>>,
}

impl Leases {
    pub(super) fn add(&self, engine: &Arc<Engine>, lease: &Arc<State>) {
        let mut held = self.0.lock();
        held.engine.get_or_insert_with(|| engine.clone());
        let Some(mut older) = held.by_key.insert(lease.claim.keys.lock().clone(), lease.clone()) else { return };
        if older.fence > lease.fence {
            held.by_key.insert(lease.claim.keys.lock().clone(), older);
            older = lease.clone();
        }
        drop(held);
        // A later grant of the same name shows that the key of the earlier one has gone.
        older.lose(LossReason::Gone);
    }

    /// The caller has the engine in hand, so it is not dropped under the mutex.
    pub(super) fn remove(&self, lease: &State) {
        let (mut held, key) = (self.0.lock(), lease.claim.keys.lock());
        if let Some(other) = held.by_key.remove(key).filter(|other| !std::ptr::eq(&**other, lease)) {
            held.by_key.insert(key.clone(), other);
        }
        if held.by_key.is_empty() {
            held.engine = None;
            held.by_key.shrink_to(128);
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.0.lock().by_key.len()
    }

    /// This client's own lease with that token, while it is held.
    pub(crate) fn find(&self, keys: &Keys, token: &str) -> Option<LeaseHandle> {
        let lease = self.0.lock().by_key.get(keys.lock()).cloned();
        lease.map(LeaseHandle).filter(|lease| lease.token() == token && lease.held())
    }

    /// Asks Redis at once about every lease that is, or may have been, on the server at `address`.
    pub(crate) fn check_now(&self, engine: &Arc<Engine>, address: &Address) {
        let topology = &engine.transport.topology;
        let deposed = !topology.serves(address);
        let there = |slot| deposed || topology.known(slot).is_none_or(|node| node.address == *address);
        self.all().iter().filter(|lease| there(lease.claim.keys.slot)).for_each(|lease| lease.renew_now(engine));
    }

    /// Starts the release of every renewing lease. The others are left to expire.
    pub(crate) fn release_all(&self) {
        let renewing = self.all().into_iter().filter(|lease| lease.claim.terms.renew);
        renewing.for_each(|lease| drop(LeaseHandle(lease).finish(crate::Outcome::Lost)));
    }

    fn all(&self) -> Vec<Arc<State>> {
        self.0.lock().by_key.values().cloned().collect()
    }
}
