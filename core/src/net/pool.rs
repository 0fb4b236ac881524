//! A client's connections: at most one for each reactor, role and server.

use std::{
    future::poll_fn,
    sync::{Arc, OnceLock, Weak},
    task::Poll,
    time::Duration,
};

use redis::{Cmd, Value};
use rustc_hash::FxHashMap;

use crate::{
    base::{address::Address, clock::Moment, config::Config, sync::Mutex},
    net::io::{Background, Connection, Dialer, Failure, Host, NOT_TLS, Observer, Reactor, Role},
};

/// How long a failed dial answers for those that would follow it.
const REDIAL: Duration = Duration::from_millis(40);
/// The same for a subscription that Redis denies, which waiters can do without.
const RESUBSCRIBE: Duration = Duration::from_secs(60);

pub(crate) struct Pool {
    pub config: Arc<Config>,
    pub background: Arc<Background>,
    dialer: Arc<Dialer>,
    observer: Weak<dyn Observer>,
    /// Makes this client's inboxes differ from every other client's.
    id: String,
    /// Blocked callers wait for replies on one reactor and for notices on another, so that a thread which waits long
    /// for a lock does not come between other callers and their replies.
    for_calls: OnceLock<Arc<Reactor>>,
    for_notices: OnceLock<Arc<Reactor>>,
    #[cfg(all(feature = "tokio", unix))]
    runtimes: crate::net::io::Runtimes,
    /// `None` once closed.
    connections: Mutex<Option<Connections>>,
}

type Connections = FxHashMap<(u64, Role, Address), Arc<Connection>>;

impl Pool {
    pub(crate) fn new(config: Arc<Config>, background: Arc<Background>, observer: Weak<dyn Observer>) -> Arc<Self> {
        Arc::new(Self {
            dialer: Dialer::new(config.clone()),
            config,
            background,
            observer,
            id: format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1),
            for_calls: OnceLock::new(),
            for_notices: OnceLock::new(),
            #[cfg(all(feature = "tokio", unix))]
            runtimes: Default::default(),
            connections: Mutex::new(Some(Connections::default())),
        })
    }

    /// The reactor that whoever polls the current future would turn for connections of `role`.
    pub(crate) fn reactor(&self, role: Role) -> impl Future<Output = Result<Arc<Reactor>, Failure>> {
        poll_fn(move |cx| Poll::Ready(self.reactor_of(Host::current(cx), role)))
    }

    fn reactor_of(&self, host: Host, role: Role) -> Result<Arc<Reactor>, Failure> {
        let shared = match (host, role) {
            (Host::Loop(reactor), Role::Calls | Role::Subscriber) => return Ok(reactor),
            (Host::Caller(..), Role::Calls) => &self.for_calls,
            (Host::Caller(..), Role::Subscriber) => &self.for_notices,
            #[cfg(all(feature = "tokio", unix))]
            (Host::Other, Role::Calls | Role::Subscriber) => {
                return Ok(self.runtimes.reactor().unwrap_or_else(|| self.background.reactor().clone()));
            }
            _ => return Ok(self.background.reactor().clone()),
        };
        match shared.get() {
            Some(reactor) => Ok(reactor.clone()),
            None => Reactor::new(false).map(|reactor| shared.get_or_init(|| reactor).clone()),
        }
    }

    /// The name under which waiters on the reactor with that id get their notices.
    pub(crate) fn inbox(&self, reactor: u64) -> String {
        [&self.id, ".", itoa::Buffer::new().format(reactor)].concat()
    }

    /// The connection as it is, without dialing.
    pub(crate) fn peek(&self, reactor: &Reactor, role: Role, address: &Address) -> Option<Arc<Connection>> {
        self.connections.lock().as_ref()?.get(&(reactor.id, role, address.clone())).cloned()
    }

    /// The connection, which may still be dialing or may have just failed to.
    pub(crate) fn get(&self, reactor: Arc<Reactor>, role: Role, address: &Address) -> Result<Arc<Connection>, Failure> {
        let key = (reactor.id, role, address.clone());
        let login = self.config.login.load();
        let login = if role == Role::Sentinel { &self.config.sentinel_login } else { &*login };
        let mut guard = self.connections.lock();
        let connections = guard.as_mut().ok_or_else(|| Failure::passing("the client is closed"))?;
        if let Some(connection) = connections.get(&key).filter(|connection| serves(connection, login)) {
            return Ok(connection.clone());
        }
        let channel = (role == Role::Subscriber).then(|| self.config.channel(&self.inbox(reactor.id)));
        let place = (reactor, role, address.clone());
        let connection = Connection::new(place, login.clone(), self.config.wait_slice(), self.observer.clone());
        let replaced = connections.insert(key, connection.clone());
        // Event loops come and go, and their connections must not keep their reactors alive.
        connections.retain(|_, other| other.ending().is_none_or(|ending| is_recent(other.role, ending)));
        drop(guard);
        if let Some(replaced) = replaced {
            replaced.retire();
        }
        self.dialer.dial(&connection, channel);
        Ok(connection)
    }

    /// One command about the deployment, with no retry. An error reply is a failure too.
    pub(crate) async fn ask(
        &self,
        role: Role,
        address: &Address,
        command: &mut Cmd,
        patience: Duration,
    ) -> Result<Value, Failure> {
        let connection = self.get(self.background.reactor().clone(), role, address)?;
        let limit = Moment::now() + patience;
        let silent = |hint| Failure::io(address, &std::io::ErrorKind::TimedOut.into(), hint);
        let hint = if self.config.location.tls { NOT_TLS } else { "" };
        self.background.until(limit, connection.dialed()).await.ok_or_else(|| silent(hint))?;
        let reply = self.background.until(limit, connection.send(&command.into(), 0, false)?).await;
        match reply.ok_or_else(|| silent("")).inspect_err(|failure| connection.fail(failure.clone()))??.value {
            Value::ServerError(error) => Err(Failure::reply(address, &error)),
            value => Ok(value),
        }
    }

    /// Ends the connections to a server that is no longer a primary, so that what waits on them goes elsewhere.
    pub(crate) fn abandon(&self, address: &Address) {
        let failure = Failure::passing(format_args!("Redis at {address} is no longer the primary"));
        for connection in self.all().iter().filter(|connection| connection.address == *address) {
            connection.fail(failure.clone());
        }
    }

    /// Ends the connections that hosts' loops watch, so that nothing which arrives can wake one.
    pub(crate) fn leave_loops(&self) {
        let hosted = |reactor: &Reactor| reactor.attended && reactor.id != self.background.reactor().id;
        self.all().iter().filter(|connection| hosted(&connection.reactor)).for_each(|connection| connection.retire());
    }

    fn all(&self) -> Vec<Arc<Connection>> {
        self.connections.lock().iter().flat_map(Connections::values).cloned().collect()
    }

    pub(crate) fn close(&self) {
        let connections = self.connections.lock().take();
        connections.iter().flat_map(Connections::values).for_each(|connection| connection.retire());
    }
}

fn serves(connection: &Connection, login: &Arc<crate::base::config::Login>) -> bool {
    let same_login = Arc::ptr_eq(&connection.login, login);
    match connection.ending() {
        Some(ending) => same_login && is_recent(connection.role, ending),
        // New credentials take over when that costs no request and no waiter's place.
        None => same_login || connection.role == Role::Subscriber || (connection.is_open() && !connection.is_idle()),
    }
}

fn is_recent(role: Role, (failure, at): (Failure, Option<Moment>)) -> bool {
    let pause = match role {
        _ if failure.passes() => REDIAL,
        Role::Subscriber => RESUBSCRIBE,
        _ => Duration::ZERO,
    };
    at.is_some_and(|at| Moment::now() < at + pause)
}
