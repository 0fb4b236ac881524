//! Takes locks or ticks around a failover, and then has a rival try for the same ones.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use onelock::blocking::Client;
use onelock::{ErrorKind, Result, Schedule};
use onelock_testbed::{Deployment, wait_for, wait_until};

use crate::support::{connect, seconds, ttl};

/// Something that only one caller may get.
#[derive(Clone, Copy, Debug)]
pub enum Prize {
    /// A lock that is never released.
    Lock,
    /// The tick of an hourly job, which ends at once, so that only its record keeps a second run away.
    Tick,
}

impl Prize {
    /// Whether `client` got it.
    pub fn take(self, client: &Client, name: &str) -> Result<bool> {
        Ok(match self {
            Self::Lock => client.try_acquire(name, &ttl(120))?.map(|lease| lease.detach()).is_some(),
            Self::Tick => client.claim_tick(name, &Schedule::every(seconds(3600))?, &ttl(120))?.is_some(),
        })
    }

    /// As [`Self::take`], where Redis may be unavailable.
    pub fn take_if_available(self, client: &Client, name: &str) -> bool {
        self.take(client, name).unwrap_or_else(|error| {
            assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
            false
        })
    }

    /// Checks that a new client gets none of `names`, which have all been granted before.
    #[track_caller]
    pub fn assert_none_is_granted_again(self, deployment: &Deployment, names: &[String]) {
        let rival = connect(deployment);
        let granted = |name: &&String| wait_for("an answer", || self.take(&rival, name).ok());
        let twice: Vec<_> = names.iter().filter(granted).collect();
        assert!(twice.is_empty(), "{self:?}: {} of {} were granted twice: {twice:?}", twice.len(), names.len());
    }
}

/// Takes a new name in the slot of "a" every 20 ms.
pub struct Collector {
    names: Arc<Mutex<Vec<String>>>,
    stopped: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl Collector {
    /// Returns after the first grants.
    pub fn start(prize: Prize, client: &Client) -> Self {
        let (names, stopped) = (Arc::<Mutex<Vec<String>>>::default(), Arc::<AtomicBool>::default());
        let thread = thread::spawn({
            let (names, stopped, client) = (names.clone(), stopped.clone(), client.clone());
            move || {
                for index in (0..).take_while(|_| !stopped.load(SeqCst)) {
                    let name = format!("{{a}}{prize:?}:{index}");
                    if prize.take_if_available(&client, &name) {
                        names.lock().unwrap().push(name);
                    }
                    thread::sleep(Duration::from_millis(20));
                }
            }
        });
        let collector = Self { names, stopped, thread };
        collector.await_more();
        collector
    }

    fn await_more(&self) {
        let count = || self.names.lock().unwrap().len();
        let before = count();
        wait_until("more grants", || self.thread.is_finished() || count() >= before + 5);
    }

    /// Waits until grants flow, stops, and gives every name that was granted.
    pub fn finish(self) -> Vec<String> {
        self.await_more();
        self.stopped.store(true, SeqCst);
        self.thread.join().unwrap();
        self.names.lock().unwrap().clone()
    }
}
