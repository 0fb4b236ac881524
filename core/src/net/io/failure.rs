//! Why a request got no usable reply, and whether trying again can help.

use std::{fmt, io, sync::Arc};

use redis::ServerError;

use crate::base::{Error, ErrorKind, address::Address};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trouble {
    /// No answer, a broken connection, or a server that is not ready.
    Passing,
    /// The server is a replica, which in a failover also passes.
    ReadOnly,
    /// The server has said no, and will again.
    Refused,
    /// The client's own settings cannot work.
    Invalid,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub trouble: Trouble,
    pub message: Arc<str>,
}

impl Failure {
    pub(crate) fn new(trouble: Trouble, message: impl fmt::Display) -> Self {
        Self { trouble, message: message.to_string().into() }
    }

    pub(crate) fn passing(message: impl fmt::Display) -> Self {
        Self::new(Trouble::Passing, message)
    }

    pub(crate) fn passes(&self) -> bool {
        matches!(self.trouble, Trouble::Passing | Trouble::ReadOnly)
    }

    /// An error reply. Before Redis 7 the code of a command that fails in a script is buried in the text.
    pub(crate) fn reply(from: &Address, error: &ServerError) -> Self {
        let text: String =
            format!("{} {}", error.code(), error.details().unwrap_or_default()).chars().take(300).collect();
        let says = |code: &str| text.starts_with(&format!("{code} ")) || text.contains(&format!("-{code} "));
        let not_ready =
            ["LOADING", "BUSY", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "NOREPLICAS", "UNBLOCKED", "MOVED"];
        if says("READONLY") {
            Self::new(Trouble::ReadOnly, format_args!("Redis at {from} is a read-only replica"))
        } else if not_ready.into_iter().any(says) || text.contains("max number of clients") {
            Self::passing(format_args!("Redis at {from} is not ready: {text}"))
        } else if text.contains("WRONGTYPE") {
            Self::new(Trouble::Refused, "its key holds a value of another type, such as a Redisson lock (WRONGTYPE)")
        } else {
            Self::new(Trouble::Refused, format_args!("Redis at {from} refused: {text}"))
        }
    }

    /// A failed read, write or handshake. `hint` is the likely cause, or empty.
    pub(crate) fn io(at: &Address, error: &io::Error, hint: &str) -> Self {
        use rustls::Error::{AlertReceived, InvalidCertificate};
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(cause @ InvalidCertificate(_)) => {
                Self::new(Trouble::Refused, format_args!("the certificate of Redis at {at} is not trusted: {cause}"))
            }
            Some(cause @ AlertReceived(_)) => Self::new(
                Trouble::Refused,
                format_args!("Redis at {at} refused the TLS connection ({cause}); check the client certificate"),
            ),
            _ if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
                Self::passing(format_args!("Redis at {at} did not answer in time{hint}"))
            }
            _ => Self::passing(format_args!("the connection to Redis at {at} failed: {error}{hint}")),
        }
    }

    pub(crate) fn garbled(cause: impl fmt::Display) -> Self {
        Self::new(Trouble::Refused, format_args!("Redis sent a reply of an unexpected shape: {cause}"))
    }
}

impl From<redis::ParsingError> for Failure {
    fn from(error: redis::ParsingError) -> Self {
        Self::garbled(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let kind = match failure.trouble {
            Trouble::Passing => ErrorKind::Unavailable,
            Trouble::ReadOnly | Trouble::Refused => ErrorKind::Rejected,
            Trouble::Invalid => ErrorKind::InvalidArgument,
        };
        Self::new(kind, failure.message)
    }
}
