//! One acquisition's identity, and the requests that are made in its name.

use std::{sync::OnceLock, time::Duration};

use redis::ToRedisArgs;

use crate::{
    base::{clock::millis, id::Id, terms::Terms},
    net::{
        io::{Request, Script},
        pool::Pool,
        transport::Doubt,
    },
    protocol::{keys::Keys, scripts},
};

/// Shared by the call that asks for a lock, the lease that comes of it, and the clean-up after either.
pub(crate) struct Claim {
    pub keys: Keys,
    pub id: Id,
    /// The caller's own token.
    pub token: Option<Box<str>>,
    pub terms: Terms,
    /// Whether it is for a scheduled tick.
    pub scheduled: bool,
    /// About the requests that ask for the lock.
    pub doubt: Doubt,
    /// The reactor on which it gets its notices, if it may queue.
    pub inbox: OnceLock<u64>,
}

impl Claim {
    pub(crate) fn name(&self) -> &str {
        self.keys.name()
    }

    pub(crate) fn token(&self) -> &str {
        self.token.as_deref().unwrap_or(self.id.as_str())
    }

    /// Whether it needs no helper keys of its own.
    pub(crate) fn is_plain(&self) -> bool {
        self.token.is_none() && self.terms.min_hold.is_zero() && !self.scheduled
    }

    /// Its member of the queue up to its id, or empty if it never queues. "x" is the mode: exclusive.
    pub(crate) fn seat(&self, pool: &Pool) -> String {
        let Some(&inbox) = self.inbox.get() else { return String::new() };
        ["x", itoa::Buffer::new().format(millis(self.terms.hand_over())), &pool.inbox(inbox), ""].join(" ")
    }

    /// Its member of the queue, or empty.
    pub(crate) fn entry(&self, pool: &Pool) -> String {
        self.inbox.get().map_or_else(String::new, |_| self.seat(pool) + self.id.as_str())
    }

    /// A call of `acquire` or `claim`, which each have their own `manner`. Redis pays for each argument and each byte,
    /// so the common call has few.
    pub(crate) fn asking(&self, script: &'static Script, manner: impl ToRedisArgs) -> Request {
        let count = if self.is_plain() { 4 } else { 6 + usize::from(self.scheduled) };
        let mut request = lock_call(script, &self.keys, self.id.uuid_text(), count);
        request.command.arg(self.id.as_str()).arg(millis(self.terms.expiry())).arg(manner);
        if !self.is_plain() {
            request.command.arg(self.token.as_deref().unwrap_or_default()).arg(millis(self.terms.min_hold));
        }
        request
    }

    /// It declares only keys that exist, or a Cluster would answer TRYAGAIN while the slot migrates.
    pub(crate) fn renewal(&self, ttl: Duration) -> Request {
        let mut request = scripts::RENEW.call(1 + usize::from(self.token.is_some()));
        let owner = self.token.as_ref().map(|_| self.keys.owner());
        request
            .command
            .arg(&**self.keys.lock())
            .arg(owner)
            .arg(self.id.as_str())
            .arg(millis(ttl))
            .arg(self.token.as_deref());
        request
    }
}

/// A call of a script that takes the first `count` of a lock's keys in their usual order. `uuid` names the marker.
pub(crate) fn lock_call(script: &'static Script, keys: &Keys, uuid: &str, count: usize) -> Request {
    let mut request = script.call(count);
    request.command.arg(&**keys.lock());
    let helpers = [keys.queue(), keys.fence(), keys.gone(uuid), keys.owner(), keys.hold(), keys.tick()];
    for helper in helpers.into_iter().take(count - 1) {
        request.command.arg(helper);
    }
    request
}
