//! The levels of reentrant locks. Only the outermost talks to Redis.

use std::{collections::HashMap, mem, sync::Arc, time::Duration};

use arc_swap::ArcSwap;

use crate::{
    base::{Error, FOREVER, LockOptions, Result, os::Process, sync::Mutex},
    engine::LeaseHandle,
};

/// How a reentrant lock waits: for ever, as the hosts' own locks do, unless `options` has `wait` or `attempts`.
/// A call's own `limit` replaces both.
pub fn reentrant_options(options: &LockOptions, limit: Option<Duration>) -> LockOptions {
    let options = options.clone();
    match limit {
        Some(limit) => LockOptions { wait: Some(limit), attempts: None, retry_delay: None, ..options },
        None if options.wait.is_none() && options.attempts.is_none() => options.wait(FOREVER),
        None => options,
    }
}

/// Which owner is how deep in which of one client's names. `T` is the host's own object for the lease.
///
/// An owner's number must not go to another while it holds a level. A forked child owns none of its parent's levels,
/// but may leave them.
pub struct Reentry<T>(ArcSwap<Table<T>>);

struct Table<T> {
    process: Process,
    levels: Mutex<Levels<T>>,
}

struct Levels<T> {
    own: HashMap<Key, Level<T>>,
    /// Those that were entered before a fork.
    inherited: HashMap<Key, Level<T>>,
}

/// An owner and a name.
type Key = (u64, String);

#[derive(Clone)]
struct Level<T> {
    lease: LeaseHandle,
    kept: T,
    depth: u32,
}

impl<T: Clone> Default for Reentry<T> {
    fn default() -> Self {
        Self(ArcSwap::from_pointee(Table::new(HashMap::new())))
    }
}

impl<T: Clone> Reentry<T> {
    /// Goes one level deeper if `owner` is inside already. If not, it must acquire and then [`enter`](Self::enter).
    /// It fails, and adds no level, if the lease is lost.
    pub fn reenter(&self, name: &str, owner: u64) -> Result<Option<T>> {
        self.with(|levels| {
            let Some(level) = levels.own.get_mut(&(owner, name.into())) else { return Ok(None) };
            level.lease.check()?;
            level.depth += 1;
            Ok(Some(level.kept.clone()))
        })
    }

    /// Records the outermost level.
    pub fn enter(&self, owner: u64, lease: LeaseHandle, kept: T) {
        let key = (owner, lease.name().into());
        // What it replaces is dropped outside the mutex, since that may run the host's code.
        drop(self.with(|levels| levels.own.insert(key, Level { lease, kept, depth: 1 })));
    }

    /// Leaves one level. At the outermost it gives the lease, which the caller releases.
    pub fn leave(&self, name: &str, owner: u64) -> Result<Option<T>> {
        let key = (owner, name.into());
        self.with(|Levels { own, inherited }| {
            let levels = if own.contains_key(&key) { own } else { inherited };
            let level =
                levels.get_mut(&key).ok_or_else(|| Error::invalid("this thread does not hold it").about(name))?;
            level.depth -= 1;
            Ok(if level.depth == 0 { levels.remove(&key).map(|level| level.kept) } else { None })
        })
    }

    /// How many levels deep `owner` is.
    pub fn depth(&self, name: &str, owner: u64) -> u32 {
        self.with(|levels| levels.own.get(&(owner, name.into())).map_or(0, |level| level.depth))
    }

    /// The lease under all the levels of `owner`.
    pub fn lease(&self, name: &str, owner: u64) -> Option<T> {
        self.with(|levels| levels.own.get(&(owner, name.into())).map(|level| level.kept.clone()))
    }

    fn with<R>(&self, work: impl FnOnce(&mut Levels<T>) -> R) -> R {
        let table = self.0.load_full();
        if !table.process.forked() {
            return work(&mut table.levels.lock());
        }
        // A thread that the child lacks may have held the mutex, and then the parent's levels cannot be read.
        let inherited = table.levels.try_lock().map(|levels| {
            levels.inherited.iter().chain(&levels.own).map(|(key, level)| (key.clone(), level.clone())).collect()
        });
        self.0.compare_and_swap(&table, Arc::new(Table::new(inherited.unwrap_or_default())));
        mem::forget(table);
        self.with(work)
    }
}

impl<T> Table<T> {
    fn new(inherited: HashMap<Key, Level<T>>) -> Self {
        Self { process: Process::current(), levels: Mutex::new(Levels { own: HashMap::new(), inherited }) }
    }
}
