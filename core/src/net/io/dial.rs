//! Opens a connection: DNS, TCP, TLS, login, database and subscription.
//!
//! All of it blocks, so it runs on a short-lived thread, and never on an event loop.

use std::{io::Write, sync::Arc};

use redis::{Cmd, Value, cmd};

use super::{Connection, Failure, Role, Trouble, link::Link, socket::Socket, tls::Tls};
use crate::base::{
    address::Address,
    config::{Config, Login},
    error::Quoted,
    os,
};

/// The likely cause of a TLS handshake that fails or gets no answer.
pub(crate) const NOT_TLS: &str = "; if this port does not speak TLS, use redis://";

pub(crate) struct Dialer {
    pub config: Arc<Config>,
    tls: Tls,
}

impl Dialer {
    pub(crate) fn new(config: Arc<Config>) -> Arc<Self> {
        Arc::new(Self { config, tls: Tls::default() })
    }

    /// Starts to open `connection`, subscribed to `channel` if there is one.
    pub(crate) fn dial(self: &Arc<Self>, connection: &Arc<Connection>, channel: Option<String>) {
        let (dialer, opening) = (self.clone(), connection.clone());
        let started = os::spawn(c"onelock-dial", move || match dialer.open(&opening, channel) {
            Ok(link) => opening.install(link),
            Err(failure) => opening.fail(failure),
        });
        if let Err(error) = started {
            connection.fail(Failure::passing(format_args!("cannot start a thread: {error}")));
        }
    }

    fn open(&self, connection: &Connection, channel: Option<String>) -> Result<Link, Failure> {
        let address = &connection.address;
        // A little under the caller's patience, so that the caller hears the cause and not just silence.
        let limit = self.config.patience() * 9 / 10;
        let session = match address {
            Address::Tcp { host, .. } if self.config.location.tls => Some(self.tls.session(&self.config, host)?),
            _ => None,
        };
        let mut socket = Socket::connect(address, limit).map_err(|error| Failure::io(address, &error, ""))?;
        if let Some(session) = session {
            socket.start_tls(session).map_err(|error| Failure::io(address, &error, NOT_TLS))?;
        }
        let mut link = Link::new(socket);

        let Login { username, password } = &*connection.login;
        if username.is_some() || password.is_some() {
            let login = cmd("AUTH").arg(username).arg(password.as_deref().unwrap_or_default()).take();
            if let Value::ServerError(error) = exchange(&mut link, address, &login)? {
                let failure = Failure::reply(address, &error);
                return Err(if failure.passes() { failure } else { login_refused(connection, &error) });
            }
        }
        let db = self.config.location.db;
        if db != 0
            && matches!(connection.role, Role::Calls | Role::Probe)
            && let Value::ServerError(error) = exchange(&mut link, address, cmd("SELECT").arg(db))?
        {
            return Err(Failure::reply(address, &error));
        }
        if let Some(channel) = channel
            && let Value::ServerError(error) = exchange(&mut link, address, cmd("SUBSCRIBE").arg(&channel))?
        {
            let Failure { trouble, message } = Failure::reply(address, &error);
            let pattern = format!("&{}onelock:*", self.config.prefix);
            let advice = format_args!(
                "{message}; allow +subscribe, +publish, +pubsub|numsub and {} for instant wake-ups",
                Quoted(&pattern)
            );
            return Err(Failure::new(trouble, advice));
        }
        Ok(link)
    }
}

fn exchange(link: &mut Link, address: &Address, command: &Cmd) -> Result<Value, Failure> {
    let mut ask = || {
        link.socket.write_all(&command.get_packed_command())?;
        link.socket.flush()?;
        loop {
            match link.reply()? {
                Some(reply) => return Ok(reply),
                None => link.read()?,
            };
        }
    };
    ask().map_err(|error| link.failure(address, &error))
}

/// The server's own words are left out, because "unknown command" repeats the arguments.
fn login_refused(connection: &Connection, error: &redis::ServerError) -> Failure {
    let server = if connection.role == Role::Sentinel { "the Sentinel" } else { "Redis" };
    let user = Quoted(connection.login.username.as_deref().unwrap_or("default"));
    let cause = match error.details() {
        Some(text) if text.contains("without any password configured") => "it has no password set",
        _ => "wrong password, or the user is unknown or disabled",
    };
    let (address, code) = (&connection.address, error.code());
    Failure::new(
        Trouble::Refused,
        format_args!("{server} at {address} refused the login of user {user} ({code}): {cause}"),
    )
}
