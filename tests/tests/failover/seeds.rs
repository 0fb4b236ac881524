//! The URL names one lasting address, as a Kubernetes service has, and the Sentinels behind it come and go.

use std::thread;
use std::time::{Duration, Instant};

use onelock::blocking::Client;
use onelock_testbed::{Kind, SERVICE};
use onelock_tests::proxy::Proxy;

use crate::alert;
use crate::support::ttl;

/// A client that is in use asks the Sentinels again within this time.
const VIEW_LIFETIME: Duration = Duration::from_secs(3);

#[test]
fn a_client_goes_back_to_its_url_when_every_sentinel_has_moved() {
    let mut sentinel = alert(Kind::Sentinel, 1);
    let service = Proxy::start(sentinel.sentinels()[0].port());
    let client = Client::new(&format!("redis+sentinel://localhost:{}/{SERVICE}", service.port())).unwrap();
    let take = || client.acquire("a", &ttl(30)).and_then(|lease| lease.release());
    take().unwrap();

    // While the service is away, the client gets by with the Sentinels' own addresses.
    service.point_at(None);
    service.cut();
    let until = Instant::now() + VIEW_LIFETIME;
    while Instant::now() < until {
        take().unwrap();
        thread::sleep(VIEW_LIFETIME / 30);
    }

    sentinel.replace_sentinels();
    service.point_at(Some(sentinel.sentinels()[0].port()));
    let (old, replica) = (&sentinel.servers()[0], &sentinel.servers()[1]);
    old.kill();
    sentinel.await_named(replica);
    take().unwrap();
}
