//! A socket with its parser: the part of a connection that the dial hands on.

use std::io;

use redis::{Parser, Value};

use super::{Failure, socket::Socket};
use crate::address::Address;

pub(super) struct Link {
    pub socket: Socket,
    pub parser: Parser,
    pub answered: bool,
}

impl Link {
    pub(super) fn failure(&self, address: &Address, error: &io::Error) -> Failure {
        let refused = !self.answered && !matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut);
        Failure::io(address, error, if refused { self.socket.first_reply_hint() } else { "" })
    }
}

/// The next reply. After `WouldBlock` the parser goes on from where it was.
pub(super) fn read_reply(link: &mut Link) -> io::Result<Value> {
    /// Keeps the I/O error whole, which the parser would otherwise wrap.
    struct Reader<'a>(&'a mut Socket, Option<io::Error>);
    impl io::Read for Reader<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer).map_err(|error| self.1.insert(error).kind().into())
        }
    }
    let mut reader = Reader(&mut link.socket, None);
    let value = link.parser.parse_value(&mut reader).map_err(|error| match reader.1 {
        Some(error) => error,
        None if error.is_io_error() => io::Error::other("the server closed it"),
        None => io::Error::other("its reply is not the Redis protocol"),
    })?;
    link.answered = true;
    Ok(value)
}
