//! The engine's own thread: timers, and the tasks that must go on whatever the host is doing.

use std::{
    collections::BTreeMap,
    panic::AssertUnwindSafe,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    task::{Context, Poll, Waker},
    time::Duration,
};

use futures_lite::{FutureExt, future};

use super::{Driver, Failure, Reactor, caller::time_left};
use crate::base::{Result, aside, clock::Moment, os, sync::Mutex};

/// Timers are fired this many to a turn, so that their tasks run, and earlier ones end, while they are still in cache.
const MOST_DUE: usize = 64;

pub(crate) struct Background {
    driver: Driver<()>,
    timers: Mutex<Timers>,
    next_task: AtomicU64,
    stopping: AtomicBool,
}

#[derive(Default)]
struct Timers {
    set: BTreeMap<Timer, Waker>,
    count: u64,
    /// When the thread will next look at the timers. It stays put when a timer is cancelled, so a stream of calls that
    /// each set and cancel a later one never wakes the thread.
    armed: Moment,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timer {
    pub at: Moment,
    number: u64,
}

impl Background {
    pub(crate) fn start() -> Result<Arc<Self>> {
        let background = Arc::new(Self {
            driver: Driver::build(None, false)?,
            timers: Mutex::default(),
            next_task: AtomicU64::new(0),
            stopping: AtomicBool::new(false),
        });
        let running = background.clone();
        os::spawn(c"onelock", || aside::without_host_code(move || running.run()))
            .map_err(|error| Failure::passing(format_args!("cannot start a thread: {error}")))?;
        Ok(background)
    }

    /// Lets the thread end once its tasks have.
    pub(crate) fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.reactor().poke();
    }

    pub(crate) fn reactor(&self) -> &Arc<Reactor> {
        self.driver.reactor()
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let id = self.next_task.fetch_add(1, Ordering::Relaxed);
        self.driver.spawn(id, futures_util::FutureExt::map(AssertUnwindSafe(task).catch_unwind(), drop));
    }

    pub(crate) fn set_timer(&self, at: Moment, waker: Waker) -> Timer {
        let mut timers = self.timers.lock();
        timers.count += 1;
        let timer = Timer { at, number: timers.count };
        timers.set.insert(timer, waker);
        let sooner = at < timers.armed;
        timers.armed = timers.armed.min(at);
        drop(timers);
        if sooner {
            self.reactor().rouse();
        }
        timer
    }

    pub(crate) fn cancel_timer(&self, timer: Timer) {
        let waker = self.timers.lock().set.remove(&timer);
        drop(waker);
    }

    pub(crate) fn sleep(&self, duration: Duration) -> Sleep<'_> {
        self.sleep_until(Moment::now() + duration)
    }

    pub(crate) fn sleep_until(&self, at: Moment) -> Sleep<'_> {
        Sleep { background: self, at, timer: None }
    }

    /// The output of `work`, unless `limit` comes first.
    pub(crate) fn until<F: Future>(&self, limit: Moment, work: F) -> impl Future<Output = Option<F::Output>> {
        use futures_util::FutureExt;
        future::or(work.map(Some), self.sleep_until(limit).map(|()| None))
    }

    fn run(&self) {
        let mut done = Vec::new();
        while !(self.stopping.load(Ordering::SeqCst) && self.driver.pending() == 0) {
            let armed = self.timers.lock().armed;
            self.driver.wait_then(time_left(armed), || self.fire(), &mut done);
            done.clear();
        }
    }

    fn fire(&self) {
        let now = Moment::now();
        let mut due = Vec::new();
        let mut timers = self.timers.lock();
        if timers.armed > now {
            return;
        }
        while let Some(first) = timers.set.first_entry().filter(|first| first.key().at <= now && due.len() < MOST_DUE) {
            due.push(first.remove());
        }
        timers.armed = timers.set.keys().next().map_or(Moment::NEVER, |timer| timer.at);
        drop(timers);
        due.into_iter().for_each(Waker::wake);
    }
}

pub(crate) struct Sleep<'a> {
    background: &'a Background,
    at: Moment,
    timer: Option<(Timer, Waker)>,
}

impl Sleep<'_> {
    fn cancel(&mut self) {
        if let Some((timer, _)) = self.timer.take() {
            self.background.cancel_timer(timer);
        }
    }
}

impl Future for Sleep<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.at == Moment::NEVER {
            return Poll::Pending;
        }
        if Moment::now() >= self.at {
            return Poll::Ready(());
        }
        if !self.timer.as_ref().is_some_and(|(_, waker)| waker.will_wake(cx.waker())) {
            self.cancel();
            self.timer = Some((self.background.set_timer(self.at, cx.waker().clone()), cx.waker().clone()));
        }
        Poll::Pending
    }
}

impl Drop for Sleep<'_> {
    fn drop(&mut self) {
        self.cancel();
    }
}
