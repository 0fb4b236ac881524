//! Connects to whichever of a host's addresses answers first, as RFC 8305 advises.

use std::{
    io,
    net::{SocketAddr, TcpStream, ToSocketAddrs},
    time::{Duration, Instant},
};

use mio::{Events, Interest, Poll, Token};
use slab::Slab;
use socket2::{SockRef, TcpKeepalive};

/// How long one address is tried alone before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
const KEEPALIVE: Duration = Duration::from_secs(15);

/// A blocking stream.
pub(super) fn connect(host: &str, port: u16, limit: Duration) -> io::Result<TcpStream> {
    let stream = first_to_answer((host, port).to_socket_addrs()?.collect(), limit)?;
    stream.set_nonblocking(false)?;
    stream.set_nodelay(true)?;
    // A subscriber never writes, so only keepalive finds out that its peer has vanished.
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE).with_interval(KEEPALIVE))?;
    Ok(stream)
}

fn first_to_answer(addresses: Vec<SocketAddr>, limit: Duration) -> io::Result<TcpStream> {
    // A first call opens up to three connections in turn, and all must fit in its time.
    let head_start = HEAD_START.min(limit / (addresses.len() as u32 * 3).max(1));
    let (started, mut untried, mut trying) = (Instant::now(), addresses.into_iter(), Slab::new());
    let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(8));
    let mut failure = io::ErrorKind::AddrNotAvailable.into();
    loop {
        match untried.next().map(mio::net::TcpStream::connect) {
            Some(Ok(mut stream)) => {
                poll.registry().register(&mut stream, Token(trying.vacant_key()), Interest::WRITABLE)?;
                trying.insert(stream);
            }
            Some(Err(error)) => {
                failure = error;
                continue;
            }
            None if trying.is_empty() => return Err(failure),
            None => {}
        }
        let left = limit.checked_sub(started.elapsed()).ok_or(io::ErrorKind::TimedOut)?;
        match poll.poll(&mut events, Some(if untried.len() > 0 { left.min(head_start) } else { left })) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            polled => polled?,
        }
        for key in events.iter().map(|event| event.token().0) {
            let Some(stream) = trying.get_mut(key) else { continue };
            if let Some(error) = stream.take_error()? {
                failure = error;
                trying.remove(key);
            } else if stream.peer_addr().is_ok() {
                poll.registry().deregister(stream)?;
                return Ok(trying.remove(key).into());
            }
        }
    }
}
