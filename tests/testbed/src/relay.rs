//! A stand-in for the network in front of one server, so that a test can slow a replica or lose idle connections.

use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::server::{ADMIN, locked};
use crate::wait_for;

/// A caller has logged in, and a replica has named its port, within this many bytes.
const GREETING_BYTES: usize = 256;

/// Passes connections on to a server. Once it is dropped, new connections are refused.
pub(crate) struct Relay {
    address: SocketAddr,
    shared: Arc<Shared>,
    listener: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    stopped: AtomicBool,
    links: Mutex<Vec<Weak<Link>>>,
    /// The round trip of each slow replica, by its port.
    round_trips: Mutex<HashMap<u16, Duration>>,
}

struct Link {
    caller: TcpStream,
    server: TcpStream,
    /// The first bytes that the caller sent, which tell who it is.
    greeting: Mutex<String>,
    last_used: Mutex<Instant>,
    lost: AtomicBool,
    shared: Arc<Shared>,
}

impl Relay {
    pub(crate) fn start(address: SocketAddr, server: SocketAddr) -> Self {
        let socket = wait_for("the relay's port", || TcpListener::bind(address).ok());
        let shared = Arc::<Shared>::default();
        let listener = thread::spawn({
            let shared = shared.clone();
            move || {
                for caller in socket.incoming().flatten().take_while(|_| !shared.stopped.load(SeqCst)) {
                    if let Ok(server) = TcpStream::connect(server) {
                        Link::start(caller, server, &shared);
                    }
                }
            }
        });
        Self { address, shared, listener: Some(listener) }
    }

    pub(crate) fn set_round_trip(&self, replica_port: u16, round_trip: Duration) {
        locked(&self.shared.round_trips).insert(replica_port, round_trip);
    }

    /// Loses the clients' connections that have carried nothing for `idle`, and tells how many those were.
    pub(crate) fn lose_idle(&self, idle: Duration) -> usize {
        let links: Vec<_> = locked(&self.shared.links).iter().filter_map(Weak::upgrade).collect();
        let is_client = |link: &&Arc<Link>| !locked(&link.greeting).contains(ADMIN);
        let idle = links.iter().filter(is_client).filter(|link| locked(&link.last_used).elapsed() >= idle);
        idle.filter(|link| !link.lost.swap(true, SeqCst)).count()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        // The connection wakes the listener, which then sees that it is stopped and frees the port.
        if let (Ok(_), Some(listener)) = (TcpStream::connect(self.address), self.listener.take()) {
            let _ = listener.join();
        }
    }
}

impl Link {
    fn start(caller: TcpStream, server: TcpStream, shared: &Arc<Shared>) {
        let _ = (caller.set_nodelay(true), server.set_nodelay(true));
        let link = Arc::new(Self {
            caller,
            server,
            greeting: Mutex::default(),
            last_used: Mutex::new(Instant::now()),
            lost: AtomicBool::new(false),
            shared: shared.clone(),
        });
        let mut links = locked(&shared.links);
        links.retain(|other| other.strong_count() > 0);
        links.push(Arc::downgrade(&link));
        let up = link.clone();
        thread::spawn(move || {
            let _ = up.carry(&up.caller, &up.server, |bytes| up.note_greeting(bytes));
            // The server still answers what it has read, and then closes its side.
            let _ = up.server.shutdown(Shutdown::Write);
        });
        thread::spawn(move || {
            let _ = link.carry(&link.server, &link.caller, |_| ());
            if !link.lost.load(SeqCst) {
                let _ = link.caller.shutdown(Shutdown::Both);
            }
        });
    }

    fn note_greeting(&self, bytes: &[u8]) {
        let mut greeting = locked(&self.greeting);
        let room = GREETING_BYTES.saturating_sub(greeting.len());
        greeting.push_str(&String::from_utf8_lossy(&bytes[..room.min(bytes.len())]));
    }

    fn one_way_delay(&self) -> Duration {
        let names = |port: u16| locked(&self.greeting).contains(&format!("listening-port\r\n$5\r\n{port}\r\n"));
        let round_trips = locked(&self.shared.round_trips);
        let slow = round_trips.iter().find(|&(&port, round_trip)| !round_trip.is_zero() && names(port));
        slow.map_or(Duration::ZERO, |(_, &round_trip)| round_trip / 2)
    }

    /// Copies bytes until `from` closes. A delay holds each piece back without slowing those behind it any further.
    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream, watch: impl Fn(&[u8])) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 14];
        let mut under_way = VecDeque::<(Instant, Vec<u8>)>::new();
        loop {
            while let Some((due, bytes)) = under_way.front()
                && *due <= Instant::now()
            {
                to.write_all(bytes)?;
                under_way.pop_front();
            }
            let until_due = under_way.front().map(|(due, _)| due.saturating_duration_since(Instant::now()));
            from.set_read_timeout(until_due.map(|left| left.max(Duration::from_millis(1))))?;
            match from.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(_) if self.lost.load(SeqCst) => {}
                Ok(count) => {
                    watch(&buffer[..count]);
                    *locked(&self.last_used) = Instant::now();
                    under_way.push_back((Instant::now() + self.one_way_delay(), buffer[..count].to_vec()));
                }
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(error) => return Err(error),
            }
        }
    }
}
