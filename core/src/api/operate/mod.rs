//! What operators need: to see who holds a lock, and to take it away.

mod doctor;
mod list;

pub use doctor::{Finding, Severity};

use crate::{
    api::Client,
    base::{LockInfo, Result},
};

impl Client {
    /// Who holds a lock, who waits for it, and how its last scheduled run went.
    pub async fn inspect(&self, name: &str) -> Result<LockInfo> {
        self.on_lock(name, |engine, keys| async move { Ok(engine.by_name().inspect(&keys).await?) }).await
    }

    /// Takes a lock from its holder, who is told at its next renewal. The next holder gets the lock at its expiry, by
    /// when the old lease is certainly lost. False if the lock was free.
    pub async fn revoke(&self, name: &str) -> Result<bool> {
        self.take_away(name, false).await
    }

    /// Frees a lock at once. Its holder may go on working until its next renewal, beside the next holder.
    pub async fn revoke_now(&self, name: &str) -> Result<bool> {
        self.take_away(name, true).await
    }

    async fn take_away(&self, name: &str, at_once: bool) -> Result<bool> {
        self.on_lock(name, |engine, keys| async move { engine.by_name().revoke(&keys, at_once).await }).await
    }
}
