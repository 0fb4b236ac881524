//! Lets a Tokio runtime do the I/O of the calls that are made in it.

use std::sync::{Arc, Weak};

use futures_lite::future;
use tokio::{
    io::{Interest, unix::AsyncFd},
    runtime::{Handle, Id},
};

use super::{Driver, Reactor};
use crate::base::sync::Mutex;

/// A task in each runtime that has made a call. It ends with its runtime, or when this is dropped.
#[derive(Default)]
pub(crate) struct Runtimes(Mutex<Vec<Attendant>>);

struct Attendant {
    runtime: Id,
    driver: Weak<Driver<()>>,
    _stop: async_channel::Sender<()>,
}

impl Runtimes {
    /// The reactor that the current runtime turns, if there is a current runtime.
    pub(crate) fn reactor(&self) -> Option<Arc<Reactor>> {
        let runtime = Handle::try_current().ok()?;
        let mut attendants = self.0.lock();
        if let Some(attendant) = attendants.iter().find(|attendant| attendant.runtime == runtime.id()) {
            return Some(attendant.driver.upgrade()?.reactor().clone());
        }
        attendants.retain(|attendant| attendant.driver.strong_count() > 0);
        let (driver, (stop, stopped)) = (Arc::new(Driver::new().ok()?), async_channel::bounded(1));
        let reactor = driver.reactor().clone();
        attendants.push(Attendant { runtime: runtime.id(), driver: Arc::downgrade(&driver), _stop: stop });
        drop(attendants);
        runtime.spawn(future::or(attend(driver), async move { stopped.recv().await.ok() }));
        Some(reactor)
    }
}

async fn attend(driver: Arc<Driver<()>>) -> Option<()> {
    // SAFETY: `driver` keeps the descriptor open, and as an argument it is dropped after this local.
    let descriptor = unsafe { AsyncFd::register_with_interest(driver.descriptor(), Interest::READABLE) }.ok()?;
    loop {
        descriptor.readable().await.ok()?.clear_ready();
        driver.turn(&mut Vec::new());
    }
}
