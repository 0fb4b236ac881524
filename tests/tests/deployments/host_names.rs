//! This test program has a `getaddrinfo` of its own, which knows one more name than the system's.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Mutex;

use onelock::LockOptions;
use onelock::blocking::Client;
use onelock_testbed::Server;

use crate::support::{hand_over, queue};

type Resolver = unsafe extern "C" fn(*const c_char, *const c_char, *const c_void, *mut c_void) -> c_int;

static ADDRESS: Mutex<&CStr> = Mutex::new(c"127.0.0.1");

#[unsafe(no_mangle)]
unsafe extern "C" fn getaddrinfo(
    host: *const c_char,
    service: *const c_char,
    hints: *const c_void,
    found: *mut c_void,
) -> c_int {
    // SAFETY: the caller keeps the contract of getaddrinfo, and the next symbol of that name is the C library's.
    unsafe {
        let ours = !host.is_null() && CStr::from_ptr(host) == c"moving.localhost";
        let host = if ours { ADDRESS.lock().unwrap().as_ptr() } else { host };
        let system =
            std::mem::transmute::<*mut c_void, Resolver>(libc::dlsym(libc::RTLD_NEXT, c"getaddrinfo".as_ptr()));
        system(host, service, hints, found)
    }
}

#[test]
fn a_host_name_is_looked_up_again_when_its_server_moves() {
    let server = Server::start();
    let client = Client::new(&format!("redis://moving.localhost:{}", server.port())).unwrap();
    let lease = client.acquire("a", &LockOptions::new()).unwrap();
    let waiter = queue(&client, "a");

    server.run(&["CONFIG", "SET", "bind", "127.0.0.2"]);
    *ADDRESS.lock().unwrap() = c"127.0.0.2";
    server.run(&["CLIENT", "KILL", "USER", "default"]);

    hand_over(lease, waiter);
    assert!(server.query::<String>(&["CLIENT", "LIST"]).contains("laddr=127.0.0.2:"));
}
