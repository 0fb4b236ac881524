//! A `tracing` subscriber is the host's code, and may block or panic.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, ThreadId};

use onelock::LossReason;
use onelock_tests::alone::alone;
use onelock_tests::brief::*;
use onelock_tests::{Site, eventually};
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber};

static WARNED: AtomicBool = AtomicBool::new(false);

/// Calls `in_filter` and `in_output` for each warning, except on the test's own thread.
struct Troubled {
    spared: ThreadId,
    in_filter: fn(),
    in_output: fn(),
}

impl Troubled {
    fn meet(&self, metadata: &Metadata<'_>, trouble: fn()) {
        if *metadata.level() == Level::WARN && thread::current().id() != self.spared {
            WARNED.store(true, SeqCst);
            trouble();
        }
    }
}

impl Subscriber for Troubled {
    fn register_callsite(&self, _: &Metadata<'_>) -> Interest {
        Interest::sometimes()
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        self.meet(metadata, self.in_filter);
        true
    }

    fn event(&self, event: &Event<'_>) {
        self.meet(event.metadata(), self.in_output);
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

fn block() {
    loop {
        thread::park();
    }
}

/// A lease is lost, which is logged. Its holder must still be told, and another lease must still be renewed.
fn assert_harmless(in_filter: fn(), in_output: fn()) {
    tracing::subscriber::set_global_default(Troubled { spared: thread::current().id(), in_filter, in_output }).unwrap();
    let site = Site::start();
    let locks = site.client();
    let [lost, kept] = ["a", "b"].map(|name| locks.acquire(name, &ttl(3000)).unwrap());
    let (tell, told) = std::sync::mpsc::channel();
    lost.on_lost(move |error| tell.send(error.reason()).unwrap());
    site.delete("a");
    eventually("the loss is logged", || WARNED.load(SeqCst));
    (0..2).for_each(|_| wait_renewed(&kept));
    eventually("the holder is told", || told.try_recv() == Ok(Some(LossReason::Gone)));
}

#[test]
fn a_subscriber_that_blocks_stops_no_renewal() {
    alone(|| assert_harmless(|| (), block));
}

#[test]
fn a_subscriber_whose_filter_blocks_stops_no_renewal() {
    alone(|| assert_harmless(block, || ()));
}

#[test]
fn a_subscriber_that_panics_stops_no_renewal() {
    alone(|| assert_harmless(|| (), || panic!("the subscriber failed")));
}
