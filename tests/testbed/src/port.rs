use std::fs::File;
use std::io::{Seek, Write};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use socket2::{Domain, Socket, Type};

/// Below the ports that the system hands out by itself, even with the cluster bus offset added.
const RANGE: Range<u16> = 12_000..22_000;
pub(crate) const BUS_OFFSET: u16 = 10_000;

/// A free TCP port, and its cluster bus port, that no other testbed in any process takes until this is dropped.
///
/// The reservation is the UDP port of the same number, so it also lasts while a server is down.
#[derive(Debug)]
pub struct Port {
    number: u16,
    _reservations: [UdpSocket; 2],
}

impl Port {
    /// Reserves a port on which nothing listens.
    pub fn reserve() -> Self {
        crate::wait_for("a free port", || {
            let number = RANGE.start + (next_turn() % RANGE.len() as u64) as u16;
            Some(Self { number, _reservations: [claim(number)?, claim(number + BUS_OFFSET)?] })
        })
    }

    /// The port's number.
    pub fn number(&self) -> u16 {
        self.number
    }
}

/// Counts across all of this user's processes, by the length of a file. So a port rests for long before it is used again,
/// and a client that outlives its test does not put its locks back on the server of another.
fn next_turn() -> u64 {
    // SAFETY: getuid takes nothing and cannot fail.
    let path = std::env::temp_dir().join(format!("onelock-testbed-ports-{}", unsafe { libc::getuid() }));
    let mut file =
        File::options().create(true).append(true).open(path).expect("the temporary folder should be writable");
    file.write_all(b".").and_then(|()| file.stream_position()).expect("the temporary folder should have room")
}

fn claim(number: u16) -> Option<UdpSocket> {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, number));
    let reservation = UdpSocket::bind(address).ok()?;
    // Bound but never listening: a copy that another thread's fork holds for a moment cannot block the server.
    let probe = Socket::new(Domain::IPV4, Type::STREAM, None).ok()?;
    probe.set_reuse_address(true).ok()?;
    probe.bind(&address.into()).ok()?;
    Some(reservation)
}
