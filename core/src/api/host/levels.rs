//! The levels of reentrant locks. Only the outermost talks to Redis.

use std::collections::HashMap;

use crate::{
    base::{Error, Result, os::Process, sync::Mutex},
    engine::LeaseHandle,
};

/// Which owner, usually a thread, is how deep in which name. A forked child starts with none.
pub struct Levels {
    levels: Mutex<HashMap<(u64, String), (LeaseHandle, u32)>>,
    process: Process,
}

impl Levels {
    pub(crate) fn new() -> Self {
        Self { levels: Mutex::default(), process: Process::current() }
    }

    pub(crate) fn forked(&self) -> bool {
        self.process.forked()
    }

    /// Goes one level deeper if `owner` is inside already. If not, it must acquire and then [`enter`](Self::enter).
    pub fn reenter(&self, name: &str, owner: u64) -> bool {
        self.levels.lock().get_mut(&(owner, name.into())).map(|(_, depth)| *depth += 1).is_some()
    }

    /// Records the outermost level.
    pub fn enter(&self, owner: u64, lease: LeaseHandle) {
        self.levels.lock().insert((owner, lease.name().into()), (lease, 1));
    }

    /// Leaves one level. At the outermost it gives the lease, whose release reports a loss.
    pub fn leave(&self, name: &str, owner: u64) -> Result<Option<LeaseHandle>> {
        let (mut levels, key) = (self.levels.lock(), (owner, name.into()));
        match levels.get_mut(&key) {
            None => Err(Error::invalid("this thread does not hold it").about(name)),
            Some((_, 1)) => Ok(levels.remove(&key).map(|(lease, _)| lease)),
            Some((_, depth)) => {
                *depth -= 1;
                Ok(None)
            }
        }
    }

    /// How many levels deep `owner` is.
    pub fn depth(&self, name: &str, owner: u64) -> u32 {
        self.levels.lock().get(&(owner, name.into())).map_or(0, |(_, depth)| *depth)
    }

    /// The lease under all the levels of `owner`.
    pub fn lease(&self, name: &str, owner: u64) -> Option<LeaseHandle> {
        self.levels.lock().get(&(owner, name.into())).map(|(lease, _)| lease.clone())
    }
}
