//! The calls that know a lock only by its name and token, and so work from any process.

use std::time::Duration;

use redis::Value;

use crate::{
    api::Client,
    base::{ErrorKind, Outcome, Result, clock::millis, names, terms},
    engine::{Engine, claim::lock_call, lease::verdict},
    net::transport::{Doubt, Errand},
    protocol::{keys::Keys, scripts},
};

impl Client {
    /// Whether the lock is held with `token` now.
    pub async fn is_held(&self, name: &str, token: &str) -> Result<bool> {
        self.on_lock(name, |engine, keys| async move { push(&engine, &keys, token, Duration::ZERO).await }).await
    }

    /// Makes the lock that is held with `token` last at least `duration` from now. False if there is none.
    pub async fn extend(&self, name: &str, token: &str, duration: Duration) -> Result<bool> {
        self.on_lock(name, |engine, keys| async move {
            let duration = terms::span("the extension", duration)?;
            if let Some(lease) = engine.leases.find(&keys, token) {
                match lease.extend(duration).await {
                    Err(error) if error.kind() == ErrorKind::Lost => {}
                    extended => return extended.map(|()| true),
                }
            }
            push(&engine, &keys, token, duration).await
        })
        .await
    }

    /// Releases the lock that is held with `token`. False if there is none. A lease of this client on it ends quietly.
    pub async fn release(&self, name: &str, token: &str) -> Result<bool> {
        self.on_lock(name, |engine, keys| async move {
            names::check_token(token)?;
            if let Some(lease) = engine.leases.find(&keys, token)
                && lease.release().await.is_ok()
            {
                return Ok(true);
            }
            let mut request = lock_call(&scripts::RELEASE, &keys, &uuid::Uuid::new_v4().to_string(), 7);
            request.command.arg("").arg(token).arg(Outcome::Succeeded.as_str()).arg(marker_millis(&engine));
            Ok(verdict(&engine.transport.query(keys.slot, &request).await?.value).is_ok())
        })
        .await
    }
}

/// How long a call's marker must last to answer that call's own repeats.
pub(crate) fn marker_millis(engine: &Engine) -> u64 {
    millis(engine.config().timeout * 2)
}

async fn push(engine: &Engine, keys: &Keys, token: &str, duration: Duration) -> Result<bool> {
    names::check_token(token)?;
    let writes = !duration.is_zero();
    let mut request = scripts::RENEW.call(1 + usize::from(writes));
    request.command.arg(&**keys.lock()).arg(writes.then(|| keys.owner())).arg("").arg(millis(duration)).arg(token);
    let grants: Option<fn(&Value) -> bool> = writes.then_some(|reply| verdict(reply).is_ok());
    let answer = engine
        .transport
        .run(&Errand { grants, ..engine.transport.errand(keys.slot, &request, &Doubt::default()) })
        .await?;
    Ok(verdict(&answer.value).is_ok())
}
