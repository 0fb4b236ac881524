//! A set of sockets that any one thread at a time can wait on and serve.

use std::{
    io, mem,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use mio::{Events, Poll, Registry, Token, Waker};
use slab::Slab;

use super::{Connection, Failure, caller::Turns};
use crate::base::sync::Mutex;

const POKE: Token = Token(usize::MAX);

pub(crate) struct Reactor {
    pub id: u64,
    /// Whether a loop turns this reactor all the time. If not, it is turned only by the callers that wait on it.
    pub attended: bool,
    pub(super) registry: Registry,
    pub(super) turns: Mutex<Turns>,
    poll: Mutex<(Poll, Events)>,
    waker: Waker,
    /// Set while the loop is sure to come round again, which makes another poke needless.
    awake: AtomicBool,
    connections: Mutex<Slab<Arc<Connection>>>,
    unflushed: Mutex<Vec<Arc<Connection>>>,
    #[cfg(unix)]
    pub(super) descriptor: std::os::fd::RawFd,
}

impl Reactor {
    pub(crate) fn new(attended: bool) -> Result<Arc<Self>, Failure> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let make = || -> io::Result<Self> {
            let poll = Poll::new()?;
            Ok(Self {
                id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
                attended,
                registry: poll.registry().try_clone()?,
                turns: Mutex::default(),
                waker: Waker::new(poll.registry(), POKE)?,
                awake: AtomicBool::new(false),
                connections: Mutex::default(),
                unflushed: Mutex::default(),
                #[cfg(unix)]
                descriptor: std::os::fd::AsRawFd::as_raw_fd(&poll),
                poll: Mutex::new((poll, Events::with_capacity(256))),
            })
        };
        make().map(Arc::new).map_err(|error| Failure::passing(format_args!("cannot watch sockets: {error}")))
    }

    pub(super) fn add(&self, connection: Arc<Connection>) -> Token {
        Token(self.connections.lock().insert(connection))
    }

    pub(super) fn remove(&self, token: Token) {
        let removed = self.connections.lock().try_remove(token.0);
        drop(removed);
    }

    /// Waits for sockets or a poke, calls `woken`, and serves the sockets that are ready.
    pub(super) fn turn(&self, timeout: Option<Duration>, woken: impl FnOnce()) {
        let (poll, events) = &mut *self.poll.lock();
        // The only error is an interrupting signal, after which the caller comes round again.
        if poll.poll(events, timeout).is_err() {
            events.clear();
        }
        woken();
        for event in events.iter() {
            let connection = self.connections.lock().get(event.token().0).cloned();
            if let Some(connection) = connection {
                connection.serve(event.is_read_closed() || event.is_error());
            }
        }
    }

    /// Interrupts the current or the next wait.
    pub(super) fn poke(&self) {
        let _ = self.waker.wake();
    }

    /// Has the attending loop come round once more.
    pub(super) fn rouse(&self) {
        if !self.awake.swap(true, Ordering::SeqCst) {
            self.poke();
        }
    }

    pub(super) fn set_awake(&self, awake: bool) {
        self.awake.store(awake, Ordering::SeqCst);
    }

    /// Leaves a connection's writing to the end of the loop's next turn, so that requests share it.
    pub(super) fn flush_later(&self, connection: Arc<Connection>) {
        self.unflushed.lock().push(connection);
        self.rouse();
    }

    pub(super) fn flush(&self) {
        let connections = mem::take(&mut *self.unflushed.lock());
        connections.iter().for_each(|connection| connection.flush());
    }

    /// Ends every connection, because no one will turn this reactor again.
    pub(super) fn close(&self) {
        self.flush();
        let connections: Vec<_> = self.connections.lock().iter().map(|(_, connection)| connection.clone()).collect();
        connections.iter().for_each(|connection| connection.retire());
    }
}
