//! Replies that no Redis would send, from a server that is not one.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use onelock::ErrorKind::{Busy, Rejected};
use onelock::blocking::Client;
use onelock::{ClientOptions, Error};
use onelock_tests::alone::alone;
use onelock_tests::brief::*;
use onelock_tests::{PATIENCE, Site};

const MIB: usize = 1 << 20;

/// A start, then `filler` for about `size` bytes, then an end.
#[derive(Clone, Copy, Debug)]
struct Reply {
    start: &'static str,
    filler: &'static str,
    size: usize,
    end: &'static str,
}

impl Reply {
    /// Answers a connection's first request, and keeps in `most` the most that any connection has taken.
    fn send(self, mut client: TcpStream, most: &AtomicUsize) -> io::Result<u64> {
        client.read_exact(&mut [0])?;
        client.write_all(self.start.as_bytes())?;
        let piece = self.filler.repeat(MIB / 16 / self.filler.len());
        for pieces in 1..=self.size / piece.len() {
            client.write_all(piece.as_bytes())?;
            most.fetch_max(pieces * piece.len(), SeqCst);
        }
        client.write_all(self.end.as_bytes())?;
        io::copy(&mut client, &mut io::sink())
    }

    /// The error of an acquire that gets this reply, and how many bytes of it the client took.
    fn meet(self, login: &str, timeout: Duration) -> (Error, usize) {
        let (listener, most) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
        let (url, taken) = (format!("redis://{login}{}", listener.local_addr().unwrap()), most.clone());
        thread::spawn(move || {
            for (client, most) in listener.incoming().flatten().map(|client| (client, most.clone())) {
                thread::spawn(move || self.send(client, &most));
            }
        });
        let locks = Client::with_options(&url, ClientOptions::new().timeout(timeout)).unwrap();
        (locks.acquire("job", &defaults()).expect_err("an error"), taken.load(SeqCst))
    }

    /// Checks that it is refused, in place of the reply to a login too, long before its end and in a few words.
    fn assert_refused(self) {
        for login in ["", ":secret@"] {
            let (error, taken) = self.meet(login, PATIENCE);
            assert_short(&error);
            assert_eq!(error.kind(), Rejected, "{self:?} {login:?}: {error}");
            // The limit is 16 MiB, and the sockets' buffers take some more.
            assert!(taken < 64 * MIB, "{self:?} {login:?}: it took {} MiB", taken / MIB);
        }
    }
}

#[track_caller]
fn assert_short(error: &Error) {
    let length = format!("{error}").len();
    assert!(length < 1000, "a message of {length} bytes");
}

#[test]
fn a_string_of_128_mib_is_refused_before_it_is_read() {
    alone(|| Reply { start: "$134217728\r\n", filler: "a", size: 128 * MIB, end: "\r\n" }.assert_refused());
}

#[test]
fn a_line_of_128_mib_is_refused_before_its_end() {
    alone(|| {
        for start in ["+", "-ERR "] {
            Reply { start, filler: "a", size: 128 * MIB, end: "\r\n" }.assert_refused();
        }
    });
}

#[test]
fn an_array_of_128_mib_is_refused_before_its_end() {
    alone(|| {
        Reply { start: "*8388608\r\n", filler: "$10\r\n0123456789\r\n", size: 136 * MIB, end: "" }.assert_refused()
    });
}

#[test]
fn arrays_nested_a_million_deep_are_an_error_and_no_crash() {
    alone(|| assert_short(&Reply { start: "", filler: "*1\r\n", size: 4 * MIB, end: ":1\r\n" }.meet("", ms(1000)).0));
}

#[test]
fn a_wrong_reply_under_the_limit_gives_a_short_message() {
    let site = Site::start();
    let (proxy, locks) = site.proxied(ms(2000));
    proxy.always("acquire", onelock_tests::proxy::Fault::Error(format!("ERR {}", "a".repeat(MIB))));
    assert_short(&locks.acquire("job", &defaults()).unwrap_err());
    assert_short(&Reply { start: "*1\r\n$1048576\r\n", filler: "a", size: MIB, end: "\r\n" }.meet("", PATIENCE).0);
}

#[test]
fn a_huge_value_under_a_locks_name_is_only_busy() {
    let site = Site::start();
    let locks = site.client_with(site.options().timeout(PATIENCE));
    let other = locks.acquire("other", &defaults()).unwrap();
    site.query::<usize>("SETRANGE", "job", &[&(20 * MIB).to_string(), "a"]);
    assert_short(&fails(Busy, locks.acquire("job", &defaults().wait(ms(200)))));
    locks.inspect("job").err().inspect(assert_short);
    other.release().unwrap();
}
