//! A client's URL and options once they are checked and their defaults are filled in.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwap;

use crate::base::{
    ClientOptions, Error, Pem, Result,
    address::{self, Location},
    names, terms,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Config {
    pub location: Location,
    pub prefix: String,
    pub timeout: Duration,
    pub replicas: Option<u32>,
    pub login: ArcSwap<Login>,
    pub sentinel_login: Arc<Login>,
    pub tls_ca: Option<Pem>,
    /// The client's certificate and its key.
    pub tls_identity: Option<(Pem, Pem)>,
}

pub(crate) struct Login {
    pub username: Option<String>,
    pub password: Option<String>,
}

impl Config {
    pub(crate) fn new(url: &str, mut options: ClientOptions) -> Result<Self> {
        let location = address::parse(url, &mut options)?;
        let prefix = options.prefix.unwrap_or_default();
        names::check_prefix(&prefix)?;
        if options.tls_cert.is_some() != options.tls_key.is_some() {
            return Err(Error::invalid("tls_cert and tls_key go together"));
        }
        if !location.tls && (options.tls_ca.is_some() || options.tls_cert.is_some()) {
            return Err(Error::invalid("TLS options need a TLS address, such as rediss://host"));
        }
        Ok(Self {
            location,
            prefix,
            timeout: terms::span("timeout", options.timeout.unwrap_or(DEFAULT_TIMEOUT))?,
            replicas: options.replicas,
            login: ArcSwap::from_pointee(Login::new(options.username, options.password)),
            sentinel_login: Arc::new(Login::new(options.sentinel_username, options.sentinel_password)),
            tls_ca: options.tls_ca,
            tls_identity: options.tls_cert.zip(options.tls_key),
        })
    }

    /// Where the waiters of `inbox` get their notices. `serve.lua` spells it too.
    pub(crate) fn channel(&self, inbox: &str) -> String {
        format!("{}onelock:inbox:{inbox}", self.prefix)
    }

    /// How long one connection may stay silent. Half the timeout leaves the other half for a fresh connection.
    pub(crate) fn patience(&self) -> Duration {
        self.timeout / 2
    }

    /// How long one WAIT may block. It holds up all that is behind it, so it is short and repeated.
    pub(crate) fn wait_slice(&self) -> Duration {
        (self.timeout / 20).max(Duration::from_millis(100)).min(self.timeout / 4)
    }
}

impl Login {
    /// Empty strings are what an unset environment variable turns into.
    pub(crate) fn new(username: Option<String>, password: Option<String>) -> Self {
        Self { username: username.filter(|name| !name.is_empty()), password: password.filter(|word| !word.is_empty()) }
    }
}
