//! The fault proxy does what the other tests rely on.

use onelock_testbed::Server;
use onelock_tests::eventually;
use onelock_tests::proxy::{Fault, Proxy};

fn connect(proxy: &Proxy) -> redis::Connection {
    redis::Client::open(proxy.url()).unwrap().get_connection().unwrap()
}

#[test]
fn each_fault_applies_a_request_as_often_as_it_says() {
    let server = Server::start();
    let proxy = Proxy::start(server.port());
    let cases = [
        (Fault::Pass, Some(1), 1),
        (Fault::Drop, None, 0),
        (Fault::DropReply, None, 1),
        (Fault::Repeat, Some(2), 2),
        (Fault::Late(std::time::Duration::from_millis(50)), None, 1),
        (Fault::Error("LOADING wait".into()), None, 0),
        (Fault::ErrorReply("upstream failure".into()), None, 1),
    ];
    for (fault, reply, applied) in cases {
        server.run(&["SET", "count", "0"]);
        proxy.next("INCR", fault.clone());
        assert_eq!(redis::cmd("INCR").arg("count").query::<u8>(&mut connect(&proxy)).ok(), reply, "{fault:?}");
        eventually("nothing is on its way", || !proxy.has_late_requests());
        assert_eq!(server.query::<u8>(&["GET", "count"]), applied, "{fault:?}");
    }
}

#[test]
fn only_scripts_with_keys_in_several_slots_are_refused() {
    let server = Server::start();
    let proxy = Proxy::start(server.port());
    proxy.refuse_cross_slot();
    let run = |keys: [&str; 2]| redis::cmd("EVAL").arg("return 1").arg(2).arg(&keys).exec(&mut connect(&proxy));
    run(["a", "x{a}y"]).unwrap();
    assert_eq!(run(["a", "{}{a}"]).unwrap_err().code(), Some("CROSSSLOT"));
}
