use std::net::Ipv6Addr;

use onelock::{ClientOptions, ErrorKind};
use onelock_testbed::{Config, Deployment, Kind, Port};

use crate::{assert_error, assert_locks, refusal};

#[track_caller]
fn assert_reached(deployment: &Deployment, url: &str) {
    assert_locks(deployment, url, ClientOptions::new());
}

#[test]
fn each_scheme_reaches_a_single_server() {
    let config = Config::with_args(&["--unixsocket", "redis.sock"]);
    let single = Deployment::start_with(Kind::Single, &config);
    let (port, socket) = (single.primary().port(), single.primary().folder().join("redis.sock"));
    assert_reached(&single, &format!("redis://localhost:{port}"));
    assert_reached(&single, &format!("valkey://127.0.0.1:{port}/"));
    assert_reached(&single, &format!("unix://{}", socket.display()));
    single.run(&["SELECT", "3"]);
    assert_reached(&single, &format!("redis://127.0.0.1:{port}/3"));
    assert_reached(&single, &format!("unix://{}?db=3", socket.display()));
}

#[test]
fn a_cluster_is_recognised_from_any_seed() {
    let cluster = Deployment::start(Kind::Cluster);
    let (primary, replica, dead) = (&cluster.servers()[0], &cluster.servers()[4], Port::reserve());
    assert_reached(&cluster, &cluster.url());
    assert_reached(&cluster, &primary.url());
    assert_reached(&cluster, &replica.url());
    assert_reached(&cluster, &format!("redis://127.0.0.1:{},{}", dead.number(), primary.address()));
    let error = refusal(&format!("{}/3", primary.url()), ClientOptions::new());
    assert_eq!(error.kind(), ErrorKind::Rejected, "{error}");
}

#[test]
fn a_database_that_does_not_exist_is_named_and_nothing_else_is_blamed() {
    let single = Deployment::start(Kind::Single);
    let error = refusal(&format!("{}/99", single.url()), ClientOptions::new());
    assert_error(&error, ErrorKind::Rejected, "DB index");
    assert!(!error.to_string().contains("allow"), "{error}");
}

#[test]
fn each_sentinel_form_finds_the_primary() {
    let sentinel = Deployment::start(Kind::Sentinel);
    let hosts = sentinel.hosts();
    assert_reached(&sentinel, &format!("redis+sentinel://{hosts}/mymaster"));
    assert_reached(&sentinel, &format!("redis+sentinel://{}/mymaster/0", sentinel.sentinels()[2].address()));
    assert_reached(&sentinel, &format!("redis-sentinel://{hosts}#mymaster"));
    sentinel.run(&["SELECT", "3"]);
    assert_reached(&sentinel, &format!("redis+sentinel://{hosts}/mymaster/3"));
    assert_reached(&sentinel, &format!("redis-sentinel://{hosts}/3#mymaster"));
}

#[test]
fn a_dead_or_frozen_sentinel_is_passed_over() {
    let sentinel = Deployment::start(Kind::Sentinel);
    sentinel.sentinels()[0].freeze();
    assert_reached(&sentinel, &sentinel.url());
    sentinel.sentinels()[0].kill();
    assert_reached(&sentinel, &sentinel.url());
}

#[test]
fn a_frozen_cluster_seed_is_passed_over() {
    let cluster = Deployment::start(Kind::Cluster);
    let frozen = &cluster.servers()[3];
    frozen.freeze();
    cluster.settle();
    let url = format!("redis://{},{}", frozen.address(), cluster.hosts());
    let client = onelock::blocking::Client::new(&url).unwrap();
    let lease = client.acquire("a", &onelock::LockOptions::new()).unwrap();
    assert_eq!(cluster.query::<String>(&["GET", "a"]), lease.token());
}

#[test]
fn mistakes_in_a_sentinel_address_are_named() {
    let sentinel = Deployment::start(Kind::Sentinel);
    let wrong_service = refusal(&format!("redis+sentinel://{}/other", sentinel.hosts()), ClientOptions::new());
    assert_error(&wrong_service, ErrorKind::Rejected, "\"other\"");
    let wrong_scheme = refusal(&sentinel.sentinels()[0].url(), ClientOptions::new());
    assert_error(&wrong_scheme, ErrorKind::InvalidArgument, "+sentinel://");
    let data_server =
        refusal(&format!("redis+sentinel://{}/mymaster", sentinel.primary().address()), ClientOptions::new());
    assert_error(&data_server, ErrorKind::InvalidArgument, "no Sentinel");
}

#[test]
fn several_servers_that_are_no_cluster_are_refused() {
    let (first, second) = (Deployment::start(Kind::Single), Deployment::start(Kind::Single));
    let error = refusal(&format!("redis://{},{}", first.hosts(), second.hosts()), ClientOptions::new());
    assert_error(&error, ErrorKind::InvalidArgument, "cluster");
}

#[test]
fn ipv6_works_on_each_deployment() {
    for kind in [Kind::Single, Kind::Sentinel, Kind::Cluster, Kind::Tls] {
        let deployment =
            Deployment::start_with(kind, &Config { host: Ipv6Addr::LOCALHOST.into(), ..Config::default() });
        assert!(deployment.url().contains("[::1]:"));
        assert_locks(&deployment, &deployment.url(), crate::support::options(&deployment));
    }
}
