//! Host names and addresses that drop packets. This test program has a `getaddrinfo` of its own, for made-up names.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int};
use std::io::ErrorKind::TimedOut;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::sync::Mutex;

use libc::addrinfo;
use onelock::blocking::Client;
use onelock::{ClientOptions, LockOptions};
use onelock_testbed::{Deployment, Kind, Server};
use onelock_tests::brief::{ms, side_by_side};

use crate::assert_locks;
use crate::support::{hand_over, queue};

type Resolver = unsafe extern "C" fn(*const c_char, *const c_char, *const addrinfo, *mut *mut addrinfo) -> c_int;

static NAMES: Mutex<BTreeMap<CString, Vec<CString>>> = Mutex::new(BTreeMap::new());

#[unsafe(no_mangle)]
unsafe extern "C" fn getaddrinfo(
    host: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    mut found: *mut *mut addrinfo,
) -> c_int {
    // SAFETY: the caller keeps the contract of getaddrinfo, and the next symbol of that name is the C library's.
    // glibc frees a list entry by entry, so lists can be joined.
    unsafe {
        let system =
            std::mem::transmute::<*mut libc::c_void, Resolver>(libc::dlsym(libc::RTLD_NEXT, c"getaddrinfo".as_ptr()));
        let ours = if host.is_null() { None } else { NAMES.lock().unwrap().get(CStr::from_ptr(host)).cloned() };
        let Some(addresses) = ours else { return system(host, service, hints, found) };
        for address in addresses {
            assert_eq!(system(address.as_ptr(), service, hints, found), 0);
            while !(*found).is_null() {
                found = &raw mut (**found).ai_next;
            }
        }
        0
    }
}

/// Makes `name` stand for the loopback addresses that end in these numbers.
fn point(name: &str, last_numbers: impl IntoIterator<Item = u8>) {
    let addresses = last_numbers.into_iter().map(|number| CString::new(format!("127.0.0.{number}")).unwrap());
    NAMES.lock().unwrap().insert(CString::new(name).unwrap(), addresses.collect());
}

/// A listener whose backlog is full, so that Linux drops the packets of every further connection.
fn black_hole(last_number: u8, port: u16) -> (TcpListener, Vec<TcpStream>) {
    let listener = TcpListener::bind((Ipv4Addr::new(127, 0, 0, last_number), port)).unwrap();
    // SAFETY: the descriptor is open, and no memory is involved.
    assert_eq!(unsafe { libc::listen(listener.as_raw_fd(), 0) }, 0);
    let mut backlog = Vec::new();
    loop {
        match TcpStream::connect_timeout(&listener.local_addr().unwrap(), ms(200)) {
            Ok(stream) => backlog.push(stream),
            Err(error) if error.kind() == TimedOut && !backlog.is_empty() => return (listener, backlog),
            Err(error) => panic!("the backlog did not fill: {error}"),
        }
    }
}

#[test]
fn a_host_name_whose_first_addresses_drop_packets_is_reached_in_time() {
    side_by_side([2, 5], |dead| {
        let (single, name) = (Deployment::start(Kind::Single), format!("after-{dead}.localhost"));
        let port = single.primary().port();
        let _holes: Vec<_> = (2..2 + dead).map(|number| black_hole(number, port)).collect();
        point(&name, (2..2 + dead).chain([1]));
        assert_locks(&single, &format!("redis://{name}:{port}"), ClientOptions::new());
    });
}

#[test]
fn sentinels_and_cluster_seeds_that_drop_packets_are_passed_over_in_time() {
    side_by_side([Kind::Sentinel, Kind::Cluster], |kind| {
        let (deployment, name) = (Deployment::start(kind), format!("{kind:?}.localhost").to_lowercase());
        let port = deployment.sentinels().first().unwrap_or(&deployment.servers()[0]).port();
        let _holes = [2, 3].map(|number| black_hole(number, port));
        point(&name, [2, 3, 1]);
        for hosts in [format!("{name}:{port}"), format!("127.0.0.2:{port},127.0.0.3:{port},127.0.0.1:{port}")] {
            assert_locks(&deployment, &deployment.url().replace(&deployment.hosts(), &hosts), ClientOptions::new());
        }
    });
}

#[test]
fn a_host_name_is_looked_up_again_when_its_server_moves() {
    let server = Server::start();
    point("moving.localhost", [1]);
    let client = Client::new(&format!("redis://moving.localhost:{}", server.port())).unwrap();
    let lease = client.acquire("a", &LockOptions::new()).unwrap();
    let waiter = queue(&client, "a");

    server.run(&["CONFIG", "SET", "bind", "127.0.0.2"]);
    point("moving.localhost", [2]);
    server.run(&["CLIENT", "KILL", "USER", "default"]);

    hand_over(lease, waiter);
    assert!(server.query::<String>(&["CLIENT", "LIST"]).contains("laddr=127.0.0.2:"));
}
