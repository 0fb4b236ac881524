//! What operators need: to see who holds a lock, and to take it away.

mod doctor;
mod inspect;
mod list;

pub use doctor::{Finding, Severity};

use crate::{
    api::{Client, by_token::marker_millis},
    base::{Result, clock::millis, terms},
    engine::{claim::lock_call, lease::verdict},
    protocol::scripts,
};

impl Client {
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
        self.on_lock(name, |engine, keys| async move {
            let mut request = lock_call(&scripts::REVOKE, &keys, &uuid::Uuid::new_v4().to_string(), 6);
            request.command.arg(at_once).arg(millis(terms::DEFAULT_TTL)).arg(marker_millis(&engine));
            Ok(verdict(&engine.transport.query(keys.slot, &request).await?.value).is_ok())
        })
        .await
    }
}
