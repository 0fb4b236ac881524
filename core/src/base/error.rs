//! The one error type, which every binding maps by its kind.

use std::{fmt, sync::Arc};

use super::words::words;

/// The result of a call to onelock.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that callers branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorKind {
    /// Someone else held the lock for the whole wait.
    Busy,
    /// The lease ended before its holder released it.
    Lost,
    /// Redis did not answer, or replicas did not acknowledge, in time.
    Unavailable,
    /// Redis refused: password, ACL, certificate, out of memory, read-only, or a key of another type.
    Rejected,
    /// A name, duration, URL or schedule that cannot be used.
    InvalidArgument,
    /// The client was closed.
    Closed,
}

words! {
    /// Why a lease is no longer held.
    LossReason {
        /// Its ttl ran out with renewal off.
        Expired = "expired",
        /// It could not be renewed before its deadline.
        Unreachable = "unreachable",
        /// Its key was deleted or taken over.
        Gone = "gone",
        /// An operator revoked it.
        Revoked = "revoked",
        /// It reached `max_hold`.
        MaxHold = "max_hold",
        /// Its holder released it.
        Released = "released",
        /// It belongs to the process that this one was forked from.
        Forked = "forked",
    }
}

impl LossReason {
    fn explanation(self) -> &'static str {
        match self {
            Self::Expired => "its ttl ran out, and renewal is off",
            Self::Unreachable => "it could not be renewed before its deadline",
            Self::Gone => "its key was deleted, expired or taken over",
            Self::Revoked => "it was revoked",
            Self::MaxHold => "it reached max_hold",
            Self::Released => "it has been released",
            Self::Forked => "it belongs to the parent process",
        }
    }
}

/// A failed call: its kind, the lock's name and the cause. It never holds a password.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    reason: Option<LossReason>,
    name: Option<Arc<str>>,
    message: Arc<str>,
}

impl Error {
    /// An [`ErrorKind::InvalidArgument`] error, for input that a binding cannot convert.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message.into())
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The name of the lock, if the call was about one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Why the lease ended, for [`ErrorKind::Lost`].
    pub fn reason(&self) -> Option<LossReason> {
        self.reason
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<Arc<str>>) -> Self {
        Self { kind, reason: None, name: None, message: message.into() }
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the client is closed")
    }

    pub(crate) fn busy(name: &str, holder: impl fmt::Display, after: Option<String>) -> Self {
        let message = match after {
            Some(after) => format!("lock {} is still held by {holder} after {after}", Quoted(name)),
            None => format!("lock {} is held by {holder}", Quoted(name)),
        };
        Self { name: Some(name.into()), ..Self::new(ErrorKind::Busy, message) }
    }

    pub(crate) fn lost(name: &str, reason: LossReason) -> Self {
        let message = format!("lock {} is no longer held: {}", Quoted(name), reason.explanation());
        Self { name: Some(name.into()), reason: Some(reason), ..Self::new(ErrorKind::Lost, message) }
    }

    /// Names the lock, unless the error already does.
    pub(crate) fn about(self, name: &str) -> Self {
        if self.name.is_some() {
            return self;
        }
        Self { name: Some(name.into()), message: format!("lock {}: {}", Quoted(name), self.message).into(), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Users' text in a message: quoted, with control characters escaped, and cut short when it is long.
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.char_indices().nth(200) {
            Some((end, _)) => write!(f, "{:?}…", &self.0[..end]),
            None => write!(f, "{:?}", self.0),
        }
    }
}
