//! One caller: asks in some way, perhaps gives up, holds, perhaps pauses, and releases, watching its lease throughout.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use fastrand::Rng;
use onelock::host::Call;
use onelock::{ErrorKind, Lease, LeaseHandle, LockOptions, Result, Schedule};
use onelock_tests::PATIENCE;
use onelock_tests::brief::ms;
use onelock_tests::history::{Interval, now};

use crate::network::Network;
use crate::{Run, up_to};

const SLICE: Duration = ms(3);

pub struct Actor<'a> {
    run: &'a Run,
    network: &'a Network,
    random: Rng,
    redis: redis::Connection,
    /// The lease that it has, and when that was seen to be held.
    watched: Option<(LeaseHandle, Option<Interval>)>,
}

/// A call that does its own I/O, or a future that leaves it to the engine's thread.
enum Pending<T> {
    Blocking(Call<T>),
    Polled(Pin<Box<dyn Future<Output = T>>>),
}

impl<T> Pending<T> {
    fn advance(&mut self) -> Option<T> {
        match self {
            Self::Blocking(call) => call.wait_for(SLICE),
            Self::Polled(future) => match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(output) => Some(output),
                Poll::Pending => {
                    thread::sleep(SLICE);
                    None
                }
            },
        }
    }
}

impl<'a> Actor<'a> {
    pub fn new(run: &'a Run, network: &'a Network, random: Rng) -> Self {
        Self { run, network, random, redis: run.site.server().connect(), watched: None }
    }

    pub fn play(mut self) {
        while Instant::now() < self.run.end {
            match self.ask() {
                Some(lease) => self.hold(lease),
                None => thread::sleep(self.beats(0.1)),
            }
        }
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    /// A random time of up to this many beats.
    fn beats(&mut self, most: f64) -> Duration {
        up_to(&mut self.random, self.run.beat.mul_f64(most))
    }

    fn leases_expire(&self) -> bool {
        self.run.ttl == self.run.beat
    }

    fn options(&mut self) -> LockOptions {
        let mut options = LockOptions::new().ttl(self.run.ttl);
        options.token = self.one_in(4).then(|| "constant".into());
        options.renew = Some(!self.one_in(6));
        options.await_release = Some(!self.one_in(8));
        options.min_hold = self.one_in(12).then(|| self.beats(0.5));
        options.max_hold = self.one_in(12).then_some(self.run.ttl * 2);
        options
    }

    fn ask(&mut self) -> Option<Lease> {
        let (locks, options) = (self.network.locks.clone(), self.options());
        let (name, way, wait) = (*self.random.choice(self.run.names)?, self.random.u8(..12), self.beats(8.0));
        let asking = async move {
            match way {
                0 => locks.try_acquire(name, &options).await,
                1 => locks.acquire(name, &options.attempts(4).retry_delay(wait / 20)).await.map(Some),
                2 => locks.claim_tick(name, &Schedule::tick(current_tick())?, &options.wait(wait / 4)).await,
                _ => locks.acquire(name, &options.wait(wait)).await.map(Some),
            }
        };
        let lease = self.call(asking)??;
        if let Some(tick) = lease.tick() {
            assert!(self.run.ticks.lock().unwrap().insert((name.into(), tick)), "a tick ran twice: {lease:?}");
        }
        Some(lease)
    }

    fn hold(&mut self, lease: Lease) {
        self.watched = Some((lease.handle(), None));
        self.watch();
        if self.one_in(3) {
            let (lease, more) = (lease.handle(), self.run.ttl + self.beats(2.0));
            self.call(async move { lease.extend(more).await });
        }
        let (cut_off, long) = (self.one_in(25), self.one_in(6));
        if cut_off {
            self.network.proxy.silence(true);
        }
        if self.one_in(40) && self.leases_expire() {
            let (locks, name) = (self.network.locks.clone(), lease.name().to_owned());
            self.call(async move { locks.revoke(&name).await });
        }
        let until = Instant::now() + self.beats(if cut_off || long { 2.0 } else { 0.1 });
        while Instant::now() < until {
            thread::sleep(SLICE);
            self.watch();
        }
        if cut_off {
            self.network.proxy.silence(false);
        }
        self.call(lease.release());
        self.watch();
        if let Some((_, Some(interval))) = self.watched.take() {
            self.run.history.record(interval);
        }
    }

    /// Runs a call to its end, or pauses in it, or drops it half way. `None` if it was dropped or failed as calls may.
    fn call<T>(&mut self, call: impl Future<Output = Result<T>> + Send + 'static) -> Option<T> {
        let mut pending =
            if self.random.bool() { Pending::Blocking(Call::new(call)) } else { Pending::Polled(Box::pin(call)) };
        let start = Instant::now();
        let cancel_at = self.one_in(8).then(|| self.beats(1.0));
        let mut pause_at = self.one_in(15).then(|| self.beats(0.5));
        loop {
            match pending.advance() {
                Some(Ok(output)) => return Some(output),
                Some(Err(error)) => {
                    let past_max_hold = error.to_string().contains("max_hold");
                    let expected = [ErrorKind::Busy, ErrorKind::Lost, ErrorKind::Unavailable].contains(&error.kind());
                    assert!(expected || past_max_hold, "{error}");
                    return None;
                }
                None => self.watch(),
            }
            assert!(start.elapsed() < PATIENCE, "a call hangs");
            if pause_at.take_if(|at| start.elapsed() >= *at).is_some() {
                thread::sleep(self.beats(2.0));
            }
            if cancel_at.is_some_and(|at| start.elapsed() >= at) {
                return None;
            }
        }
    }

    /// Notes that the lease is still held, and checks that Redis will keep the lock for as long as the lease says.
    fn watch(&mut self) {
        let Some((lease, interval)) = self.watched.as_mut().filter(|(lease, _)| lease.held()) else { return };
        let (key, before, promised) = (self.run.site.key(lease.name()), now(), lease.remaining());
        let (value, pttl): (Option<String>, i64) =
            redis::pipe().atomic().get(&key).pttl(&key).query(&mut self.redis).unwrap();
        let after = now();
        if !lease.held() {
            return;
        }
        let kept = ms(pttl.max(0) as u64 + 1) + Duration::from_nanos(after - before);
        let ours = value.as_deref().is_some_and(|value| value == lease.token() || value == "onelock:revoked");
        assert!(ours && kept >= promised, "{lease:?} promises {promised:?}, but Redis has {value:?} for {pttl} ms");

        let holder = thread::current().name().unwrap_or_default().into();
        let first = Interval { name: key, holder, fence: lease.fence(), start: before, end: after };
        interval.get_or_insert(first).end = after;
    }
}

/// Ticks come four times a second.
fn current_tick() -> SystemTime {
    let millis = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64;
    UNIX_EPOCH + ms(millis - millis % 250)
}
