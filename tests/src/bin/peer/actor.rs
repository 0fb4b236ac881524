//! One caller: asks in some way, perhaps gives up, holds, perhaps pauses, and releases, watching its lease throughout.

use std::collections::HashMap;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use fastrand::Rng;
use onelock::host::Call;
use onelock::{ErrorKind, Lease, LeaseHandle, LockOptions, Result};
use onelock_tests::history::now;

use crate::cast::Cast;
use crate::{epoch_millis, schedule};

const SLICE: Duration = Duration::from_millis(3);
const LONGEST_CALL: Duration = Duration::from_secs(20);

pub struct Actor<'a> {
    cast: &'a Cast<'a>,
    random: Rng,
    /// For each name, a connection to its server that no fault touches.
    servers: HashMap<&'a str, redis::Connection>,
    watched: Option<Watched>,
}

/// The lease that an actor has.
struct Watched {
    lease: LeaseHandle,
    /// The first and the last time at which it was seen to be held, on the monotonic clock.
    held: Option<(u64, u64)>,
    /// The last time at which Redis was seen to hold its token.
    backed: SystemTime,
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
    pub fn new(cast: &'a Cast, random: Rng) -> Self {
        let connect = |port| redis::Client::open(format!("redis://127.0.0.1:{port}"))?.get_connection();
        let servers = cast.names.iter().map(|&(name, port)| (name, connect(port).unwrap())).collect();
        Self { cast, random, servers, watched: None }
    }

    pub fn play(mut self) {
        while Instant::now() < self.cast.end {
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
        self.cast.beat.mul_f64(most * self.random.f64())
    }

    fn leases_expire(&self) -> bool {
        self.cast.ttl == self.cast.beat
    }

    fn options(&mut self) -> LockOptions {
        let mut options = LockOptions::new().ttl(self.cast.ttl);
        options.token = self.one_in(4).then(|| "constant".into());
        options.renew = Some(!self.one_in(6));
        options.await_release = Some(!self.one_in(8));
        options.min_hold = self.one_in(12).then(|| self.beats(0.5));
        options.max_hold = self.one_in(12).then_some(self.cast.ttl * 2);
        options
    }

    fn ask(&mut self) -> Option<Lease> {
        let (locks, options) = (self.cast.locks.clone(), self.options());
        let name = self.random.choice(&self.cast.names)?.0.to_owned();
        let (way, wait) = (self.random.u8(..11), self.beats(8.0));
        let job = (self.random.u8(..100) < self.cast.claims).then(|| schedule(self.cast.schedule).unwrap());
        let asking = async move {
            let name = &name;
            if let Some(job) = job {
                return locks.claim_tick(name, &job, &options.wait(wait / 4)).await;
            }
            match way {
                0 => locks.try_acquire(name, &options).await,
                1 => locks.acquire(name, &options.attempts(4).retry_delay(wait / 20)).await.map(Some),
                _ => locks.acquire(name, &options.wait(wait)).await.map(Some),
            }
        };
        self.call(asking)?
    }

    fn hold(&mut self, lease: Lease) {
        let granted = SystemTime::now();
        self.watched = Some(Watched { lease: lease.handle(), held: None, backed: SystemTime::UNIX_EPOCH });
        self.watch();
        if self.one_in(3) {
            let (lease, more) = (lease.handle(), self.cast.ttl + self.beats(2.0));
            self.call(async move { lease.extend(more).await });
        }
        let (cut_off, long) = (self.one_in(25), self.one_in(6));
        if cut_off {
            println!("silence on");
        }
        if self.one_in(40) && self.leases_expire() {
            let (locks, name) = (self.cast.locks.clone(), lease.name().to_owned());
            self.call(async move { locks.revoke(&name).await });
        }
        let until = Instant::now() + self.beats(if cut_off || long { 2.0 } else { 0.1 });
        while Instant::now() < until {
            thread::sleep(SLICE);
            self.watch();
        }
        if cut_off {
            println!("silence off");
        }
        self.call(lease.release());
        self.watch();
        let Some(Watched { held, backed, .. }) = self.watched.take() else { return };
        let (name, fence) = (lease.name(), lease.fence());
        if let Some((start, end)) = held {
            println!("lease {name} {} {fence} {start} {end}", thread::current().name().unwrap_or_default());
        }
        if let Some(tick) = lease.tick() {
            println!("run {name} {fence} {} {} {}", epoch_millis(tick), epoch_millis(granted), epoch_millis(backed));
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
            assert!(start.elapsed() < LONGEST_CALL, "a call hangs");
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
        let Some(Watched { lease, held, backed }) = self.watched.as_mut().filter(|watched| watched.lease.held()) else {
            return;
        };
        let (name, asked, before, promised) = (lease.name(), SystemTime::now(), now(), lease.remaining());
        let server = self.servers.get_mut(name).unwrap();
        let (value, pttl): (Option<String>, i64) = redis::pipe().atomic().get(name).pttl(name).query(server).unwrap();
        let after = now();
        if !lease.held() {
            return;
        }
        let kept = Duration::from_millis(pttl.max(0) as u64 + 1) + Duration::from_nanos(after - before);
        let ours = value.as_deref().is_some_and(|value| value == lease.token() || value == "onelock:revoked");
        assert!(ours && kept >= promised, "{lease:?} promises {promised:?}, but Redis has {value:?} for {pttl} ms");

        held.get_or_insert((before, after)).1 = after;
        if value.as_deref() == Some(lease.token()) {
            *backed = asked;
        }
    }
}
