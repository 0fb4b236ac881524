//! Runs typed operations against Redis. The layers above know no command, script or connection.

mod inbox;
mod server;

use std::{
    collections::HashSet,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

pub(crate) use self::{inbox::Inbox, server::Server};
use crate::{
    base::{Event, EventKind, address::Address, config::Config, events::Hub, os::Process, sync::Mutex},
    net::{
        io::{Background, Connection, Failure, Observer, Role},
        pool::Pool,
        topology::Topology,
        transport::{Answer, Doubt, Query, Transport},
    },
    protocol::{Notice, Op},
};

/// One client's way to Redis in one process. Its connections and its thread end when the last user lets go of it.
pub(crate) struct Store {
    process: Process,
    transport: Transport,
    pool: Arc<Pool>,
    topology: Arc<Topology>,
    hub: Arc<Hub>,
    watcher: OnceLock<Arc<dyn Watcher>>,
    out_of_reach: Mutex<HashSet<Address>>,
    told_of_polling: AtomicBool,
}

/// Hears what Redis does unasked. It is called with no lock held.
pub(crate) trait Watcher: Send + Sync {
    fn notice(&self, waiter: uuid::Uuid, notice: Notice);
    /// The inbox with that id has gained or lost its subscription, so a notice may have been missed.
    fn subscription_changed(&self, inbox: u64);
    /// A server may have restarted or failed over. `is_affected` says of a slot whether it may have been there.
    fn server_broke(&self, is_affected: &dyn Fn(u16) -> bool);
}

impl Store {
    pub(crate) fn new(config: Arc<Config>, hub: Arc<Hub>, background: Arc<Background>) -> Arc<Self> {
        Arc::new_cyclic(|store: &Weak<Self>| {
            let pool = Pool::new(config, background, store.clone());
            let topology = Topology::new(pool.clone());
            Self {
                process: Process::current(),
                transport: Transport::new(pool.clone(), topology.clone()),
                pool,
                topology,
                hub,
                watcher: OnceLock::new(),
                out_of_reach: Mutex::default(),
                told_of_polling: AtomicBool::new(false),
            }
        })
    }

    /// Sets the one watcher, before the first operation.
    pub(crate) fn watch(&self, watcher: Arc<dyn Watcher>) {
        self.watcher.get_or_init(|| watcher);
    }

    pub(crate) fn config(&self) -> &Config {
        &self.pool.config
    }

    /// Runs an operation, and tries again until the client's timeout. `doubt` learns what may have happened unseen.
    pub(crate) fn run<R>(&self, op: &Op<R>, doubt: &Doubt) -> impl Future<Output = Result<Answer<R>, Failure>> {
        self.run_within(op, doubt, self.config().silence_limit())
    }

    /// The same, giving up a connection after `silence` and the operation after twice that.
    pub(crate) async fn run_within<R>(
        &self,
        op: &Op<R>,
        doubt: &Doubt,
        silence: Duration,
    ) -> Result<Answer<R>, Failure> {
        let Op { slot, ref request, grants, is_question, read } = *op;
        let query = Query { slot, request, grants, confirms_primary: is_question, silence, doubt };
        let Answer { reply, sent, replicated } = self.transport.run(&query).await?;
        Ok(Answer { reply: read(reply)?, sent, replicated })
    }

    /// Runs an operation whose unknown outcome needs no clean-up.
    pub(crate) async fn query<R>(&self, op: &Op<R>) -> Result<R, Failure> {
        Ok(self.run(op, &Doubt::default()).await?.reply)
    }

    /// A number that changes whenever a primary may have been replaced or restarted.
    pub(crate) fn epoch(&self) -> u64 {
        self.topology.epoch()
    }

    /// The primary of `slot`, as last seen.
    pub(crate) fn primary_of(&self, slot: u16) -> Option<Address> {
        self.topology.known(slot).map(|node| node.address.clone())
    }

    /// Whether a grant in `slot` is known to need no replica. Asking also keeps that knowledge fresh.
    pub(crate) fn needs_no_replica(&self, slot: u16) -> bool {
        self.topology.known(slot).is_some_and(|node| self.topology.replicas_now(&node) == Some(0))
    }

    /// Ends the connections that hosts' loops watch, so that nothing which arrives can wake one.
    pub(crate) fn leave_loops(&self) {
        self.pool.leave_loops();
    }

    fn tell(&self, tell: impl FnOnce(&dyn Watcher)) {
        self.watcher.get().map(Arc::as_ref).map(tell);
    }
}

impl Observer for Store {
    fn opened(self: Arc<Self>, connection: &Connection) {
        let address = &connection.address;
        if connection.role == Role::Subscriber {
            self.tell(|watcher| watcher.subscription_changed(connection.reactor.id));
        } else if self.out_of_reach.lock().remove(address) {
            self.hub.counters.reconnects.add();
            self.hub
                .emit(false, || Event::new(EventKind::Reconnected, None, format!("reconnected to Redis at {address}")));
        }
    }

    fn broke(self: Arc<Self>, connection: &Connection, failure: &Failure, was_open: bool) {
        let address = &connection.address;
        match connection.role {
            Role::Subscriber if was_open => {
                self.topology.end_epoch();
                self.tell(|watcher| watcher.subscription_changed(connection.reactor.id));
            }
            Role::Subscriber if !failure.passes() && !self.told_of_polling.swap(true, Ordering::Relaxed) => {
                self.hub.emit(true, || Event::new(EventKind::Degraded, None, failure.message.to_string()));
            }
            Role::Calls | Role::Probe if was_open => {
                self.out_of_reach.lock().insert(address.clone());
                self.topology.end_epoch();
                self.topology.suspect();
                let deposed = !self.topology.serves(address);
                let is_affected = |slot| deposed || self.primary_of(slot).is_none_or(|primary| primary == *address);
                self.tell(|watcher| watcher.server_broke(&is_affected));
            }
            _ => {}
        }
    }

    fn message(self: Arc<Self>, payload: &[u8]) {
        if let Some((waiter, notice)) = Notice::read(payload) {
            self.tell(|watcher| watcher.notice(waiter, notice));
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if !self.process.forked() {
            self.pool.close();
            self.pool.background.stop();
            self.hub.end_if_closed();
        }
    }
}
