//! Options as JavaScript gives them, and their conversion into the engine's.

use std::time::{Duration, UNIX_EPOCH};

use napi::Either;
use napi::bindgen_prelude::Uint8Array;
use napi_derive::napi;
use onelock::host::{count, millis};
use onelock::{Error, Pem, Result, Schedule};

/// See `ClientOptions` in `lib/index.d.ts`.
#[napi(object, object_to_js = false)]
pub struct ClientOptions {
    pub prefix: Option<String>,
    pub timeout_ms: Option<f64>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub sentinel_username: Option<String>,
    pub sentinel_password: Option<String>,
    pub tls_ca: Option<Either<String, Uint8Array>>,
    pub tls_cert: Option<Either<String, Uint8Array>>,
    pub tls_key: Option<Either<String, Uint8Array>>,
    pub replicas: Option<f64>,
}

impl ClientOptions {
    pub(crate) fn convert(self) -> Result<onelock::ClientOptions> {
        Ok(onelock::ClientOptions {
            prefix: self.prefix,
            timeout: duration("timeoutMs", self.timeout_ms)?,
            username: self.username,
            password: self.password,
            sentinel_username: self.sentinel_username,
            sentinel_password: self.sentinel_password,
            tls_ca: self.tls_ca.map(pem),
            tls_cert: self.tls_cert.map(pem),
            tls_key: self.tls_key.map(pem),
            replicas: self.replicas.map(|replicas| count("replicas", replicas)).transpose()?,
        })
    }
}

/// See `LockOptions` in `lib/index.d.ts`.
#[napi(object, object_to_js = false)]
pub struct LockOptions {
    pub ttl_ms: Option<f64>,
    pub wait_ms: Option<f64>,
    pub attempts: Option<f64>,
    pub retry_delay_ms: Option<f64>,
    pub renew: Option<bool>,
    pub max_hold_ms: Option<f64>,
    pub min_hold_ms: Option<f64>,
    pub token: Option<String>,
    pub await_release: Option<bool>,
}

impl LockOptions {
    pub(crate) fn convert(self) -> Result<onelock::LockOptions> {
        Ok(onelock::LockOptions {
            ttl: duration("ttlMs", self.ttl_ms)?,
            wait: duration("waitMs", self.wait_ms)?,
            attempts: self.attempts.map(|attempts| count("attempts", attempts)).transpose()?,
            retry_delay: duration("retryDelayMs", self.retry_delay_ms)?,
            renew: self.renew,
            max_hold: duration("maxHoldMs", self.max_hold_ms)?,
            min_hold: duration("minHoldMs", self.min_hold_ms)?,
            token: self.token,
            await_release: self.await_release,
        })
    }
}

/// See `ScheduleOptions` in `lib/index.d.ts`. `tick` is in milliseconds since the epoch.
#[napi(object, object_to_js = false)]
pub struct ScheduleOptions {
    pub cron: Option<String>,
    pub every_ms: Option<f64>,
    pub tick: Option<f64>,
    pub delay_ms: Option<f64>,
    pub zone: Option<String>,
    pub max_late_ms: Option<f64>,
}

impl ScheduleOptions {
    pub(crate) fn convert(self) -> Result<Schedule> {
        let time = |since| UNIX_EPOCH.checked_add(since).ok_or_else(|| Error::invalid("tick is too far in the future"));
        Schedule::new(onelock::ScheduleOptions {
            cron: self.cron,
            every: duration("everyMs", self.every_ms)?,
            tick: duration("tick", self.tick)?.map(time).transpose()?,
            delay: duration("delayMs", self.delay_ms)?,
            zone: self.zone,
            max_late: duration("maxLateMs", self.max_late_ms)?,
        })
    }
}

fn duration(what: &str, ms: Option<f64>) -> Result<Option<Duration>> {
    ms.map(|ms| millis(what, ms)).transpose()
}

/// Node's own TLS options take PEM text as a string, which must never show up in a message as a file's name.
fn pem(source: Either<String, Uint8Array>) -> Pem {
    match source {
        Either::A(text) if text.contains("-----BEGIN") => Pem::Text(text.into_bytes()),
        Either::A(path) => Pem::File(path.into()),
        Either::B(bytes) => Pem::Text(bytes.to_vec()),
    }
}
