//! A client's calls. Each one that takes an `id` replies through the [`Host`].

use std::iter;
use std::rc::Rc;
use std::sync::Arc;

use napi::Either;
use napi_derive::napi;
use onelock::host::millis;
use onelock::{EventFilter, Schedule};

use crate::host::Host;
use crate::options::{LockOptions, ScheduleOptions};
use crate::reply::{Failure, Reply, Stats, or_failure};

/// An engine client, tied to the loop that made it.
#[napi]
pub struct Client {
    host: Rc<Host>,
    engine: Arc<onelock::Client>,
}

impl Client {
    pub(crate) fn new(host: Rc<Host>, engine: onelock::Client) -> Self {
        Self { host, engine: Arc::new(engine) }
    }

    fn start<R: Into<Reply> + 'static, F>(
        &self,
        id: u32,
        call: impl FnOnce(Arc<onelock::Client>) -> F,
    ) -> napi::Result<()>
    where
        F: Future<Output = onelock::Result<R>> + Send + 'static,
    {
        self.host.start(id, call(Arc::clone(&self.engine)))
    }
}

#[napi]
impl Client {
    /// `acquire`, or `try_acquire` if not `wait`.
    #[napi(catch_unwind)]
    #[allow(clippy::too_many_arguments, reason = "reading an object's properties would cost more than the whole call")]
    pub fn acquire(
        &self,
        id: u32,
        wait: bool,
        name: String,
        ttl_ms: Option<f64>,
        wait_ms: Option<f64>,
        attempts: Option<f64>,
        retry_delay_ms: Option<f64>,
        renew: Option<bool>,
        max_hold_ms: Option<f64>,
        min_hold_ms: Option<f64>,
        token: Option<String>,
        await_release: Option<bool>,
    ) -> napi::Result<()> {
        let options = LockOptions {
            ttl_ms,
            wait_ms,
            attempts,
            retry_delay_ms,
            renew,
            max_hold_ms,
            min_hold_ms,
            token,
            await_release,
        };
        self.start(id, |client| async move {
            let options = options.convert()?;
            let lease = match wait {
                true => Some(client.acquire(&name, &options).await?),
                false => client.try_acquire(&name, &options).await?,
            };
            Ok(Reply::granted(lease, client))
        })
    }

    /// Claims the job's current tick.
    #[napi(catch_unwind)]
    pub fn claim(&self, id: u32, job: &Job) -> napi::Result<()> {
        let job = Arc::clone(&job.declared);
        self.start(id, |client| async move {
            let (name, schedule, options) = &*job;
            let lease = client.claim_tick(name, schedule, options).await?;
            Ok(Reply::granted(lease, client))
        })
    }

    /// Whether `token` holds the lock.
    #[napi(catch_unwind)]
    pub fn is_held(&self, id: u32, name: String, token: String) -> napi::Result<()> {
        self.start(id, |client| async move { client.is_held(&name, &token).await })
    }

    /// Extends the lock if `token` holds it.
    #[napi(catch_unwind)]
    pub fn extend(&self, id: u32, name: String, token: String, ms: f64) -> napi::Result<()> {
        self.start(id, |client| async move { client.extend(&name, &token, millis("ms", ms)?).await })
    }

    /// Releases the lock if `token` holds it.
    #[napi(catch_unwind)]
    pub fn release(&self, id: u32, name: String, token: String) -> napi::Result<()> {
        self.start(id, |client| async move { client.release(&name, &token).await })
    }

    /// Reads the lock's state.
    #[napi(catch_unwind)]
    pub fn inspect(&self, id: u32, name: String) -> napi::Result<()> {
        self.start(id, |client| async move { client.inspect(&name).await })
    }

    /// Takes the lock from its holder.
    #[napi(catch_unwind)]
    pub fn revoke(&self, id: u32, name: String, now: bool) -> napi::Result<()> {
        self.start(
            id,
            |client| async move { if now { client.revoke_now(&name).await } else { client.revoke(&name).await } },
        )
    }

    /// Changes what new connections log in with.
    #[napi(catch_unwind)]
    pub fn set_credentials(&self, username: Option<String>, password: String) {
        self.engine.set_credentials(username.as_deref(), &password);
    }

    /// Subscribes to all events, or to the warnings alone.
    #[napi(catch_unwind)]
    pub fn events(&self, all: bool) -> Events {
        let filter = if all { EventFilter::All } else { EventFilter::Warnings };
        Events { host: Rc::clone(&self.host), stream: self.engine.events(filter) }
    }

    /// The counters as they are now.
    #[napi(catch_unwind)]
    pub fn stats(&self) -> Stats {
        self.engine.stats().into()
    }

    /// Ends every wait and refuses new acquires.
    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.engine.close();
    }
}

/// A name, a schedule and lock options that have been checked.
#[napi]
pub struct Job {
    declared: Arc<(String, Schedule, onelock::LockOptions)>,
}

/// Checks a job without any I/O.
#[napi(catch_unwind)]
#[cfg_attr(test, allow(dead_code, reason = "napi registers nothing in a test build"))]
pub fn declare(name: String, schedule: ScheduleOptions, options: LockOptions) -> Either<Job, Failure> {
    or_failure(options.convert().and_then(|options| {
        options.check(&name)?;
        Ok(Job { declared: Arc::new((name, schedule.convert()?, options)) })
    }))
}

/// A subscription, which does not keep its client alive.
#[napi]
pub struct Events {
    host: Rc<Host>,
    stream: onelock::Events,
}

#[napi]
impl Events {
    /// Replies with all the events that are waiting, once there is one, or with nothing at the stream's end.
    #[napi(catch_unwind)]
    pub fn next(&self, id: u32) -> napi::Result<()> {
        let stream = self.stream.clone();
        self.host.listen(id, async move {
            let Some(first) = stream.next().await else { return Reply::Nothing };
            Reply::Events(iter::once(first).chain(iter::from_fn(|| stream.try_next())).map(Into::into).collect())
        })
    }

    /// Ends the stream.
    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.stream.close();
    }
}
