//! The objects that Java refers to. It holds numbers that are never reused, not pointers, so that a use after a
//! release or a free, from any thread, finds nothing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use onelock::host::{Call, HostLease};
use onelock::{Client, Events, LeaseHandle, Result};

use crate::answer::Answer;

const SHARDS: usize = 64;

static TABLE: [Mutex<BTreeMap<u64, Object>>; SHARDS] = [const { Mutex::new(BTreeMap::new()) }; SHARDS];
static NEXT: AtomicU64 = AtomicU64::new(1);

pub enum Object {
    Client(Client),
    Lease(HostLease),
    Events(Events),
    /// A blocking call between two slices.
    Call(Call<Result<Answer>>),
}

/// A copy of an object that stays usable if its handle is freed meanwhile.
pub enum Shared {
    Client(Client),
    Lease(LeaseHandle),
    Events(Events),
}

pub fn insert(object: Object) -> u64 {
    let id = NEXT.fetch_add(1, Ordering::Relaxed);
    shard(id).insert(id, object);
    id
}

pub fn remove(id: u64) -> Option<Object> {
    shard(id).remove(&id)
}

pub fn get(id: u64) -> Option<Shared> {
    match shard(id).get(&id)? {
        Object::Client(client) => Some(Shared::Client(client.clone())),
        Object::Lease(lease) => Some(Shared::Lease(LeaseHandle::clone(lease))),
        Object::Events(events) => Some(Shared::Events(events.clone())),
        Object::Call(_) => None,
    }
}

fn shard(id: u64) -> MutexGuard<'static, BTreeMap<u64, Object>> {
    TABLE[id as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
}
