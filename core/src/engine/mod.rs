//! All that a client has in one process: its thread, connections, leases and waiters.
//!
//! It is made by the first call, and made again in a forked child. It lives until the client is closed or dropped and
//! its last lease and clean-up have ended.

pub(crate) mod acquire;
pub(crate) mod attempt;
pub(crate) mod claim;
pub(crate) mod exit;
pub(crate) mod lease;
pub(crate) mod removal;
pub(crate) mod tick;
pub(crate) mod waiters;

pub use lease::{Lease, LeaseHandle};

use std::{
    collections::HashSet,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use futures_lite::future;

use crate::{
    base::{
        Error, Event, EventKind, Result, address::Address, config::Config, events::Hub, id::Ids, os::Birth, sync::Mutex,
    },
    engine::{attempt::Attempts, lease::Leases, removal::Removals, waiters::Waiters},
    net::{
        io::{Background, Connection, Failure, Observer, Role},
        transport::Transport,
    },
};

pub(crate) struct Engine {
    pub birth: Birth,
    pub hub: Arc<Hub>,
    pub background: Arc<Background>,
    pub transport: Transport,
    pub ids: Ids,
    pub leases: Leases,
    pub waiters: Waiters,
    pub attempts: Attempts,
    pub removals: Removals,
    closed: AtomicBool,
    closing: event_listener::Event,
    out_of_reach: Mutex<HashSet<Address>>,
    told_of_polling: AtomicBool,
}

impl Engine {
    pub(crate) fn start(config: Arc<Config>, hub: Arc<Hub>) -> Result<Arc<Self>> {
        let background = Background::start()?;
        let engine = Arc::new_cyclic(|engine: &Weak<Self>| Self {
            birth: Birth::now(),
            hub,
            transport: Transport::new(config, background.clone(), engine.clone()),
            background,
            ids: Ids::new(),
            leases: Leases::default(),
            waiters: Waiters::default(),
            attempts: Attempts::default(),
            removals: Removals::default(),
            closed: AtomicBool::new(false),
            closing: event_listener::Event::new(),
            out_of_reach: Mutex::default(),
            told_of_polling: AtomicBool::new(false),
        });
        crate::engine::exit::register(&engine);
        Ok(engine)
    }

    pub(crate) fn config(&self) -> &Config {
        &self.transport.pool.config
    }

    pub(crate) fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
        self.closing.notify(usize::MAX);
    }

    /// Runs `work`, but drops it if the client is closed first.
    pub(crate) async fn while_open<T>(&self, work: std::pin::Pin<&mut impl Future<Output = Result<T>>>) -> Result<T> {
        let closed = async {
            event_listener::listener!(self.closing => closing);
            if !self.closed.load(Ordering::SeqCst) {
                closing.await;
            }
            Err(Error::closed())
        };
        future::or(closed, work).await
    }
}

impl Observer for Engine {
    fn opened(self: Arc<Self>, connection: &Connection) {
        let address = &connection.address;
        if connection.role == Role::Subscriber {
            self.waiters.recheck_all(&self, connection);
        } else if self.out_of_reach.lock().remove(address) {
            self.hub.counters.reconnects.add();
            self.hub
                .emit(false, || Event::new(EventKind::Reconnected, None, format!("reconnected to Redis at {address}")));
        }
    }

    fn broke(self: Arc<Self>, connection: &Connection, failure: &Failure, was_open: bool) {
        match connection.role {
            Role::Subscriber if was_open => self.waiters.recheck_all(&self, connection),
            Role::Subscriber if !failure.passes() && !self.told_of_polling.swap(true, Ordering::Relaxed) => {
                self.hub.emit(true, || Event::new(EventKind::Degraded, None, failure.message.to_string()));
            }
            Role::Calls | Role::Probe if was_open => {
                self.out_of_reach.lock().insert(connection.address.clone());
                self.transport.topology.suspect();
                // The server may have restarted or failed over without our keys, and holders must hear of that now.
                self.leases.check_now(&self, &connection.address);
            }
            _ => {}
        }
    }

    fn message(self: Arc<Self>, payload: &[u8]) {
        self.waiters.notice(payload);
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if self.birth.forked() {
            return;
        }
        self.transport.pool.close();
        self.background.stop();
        if *self.closed.get_mut() {
            self.hub.end();
        }
    }
}
