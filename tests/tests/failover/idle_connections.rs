//! A NAT silently drops all of an idle client's connections, those to Sentinels and other nodes included.

use std::time::Duration;

use onelock_testbed::{Config, Kind, wait_for};

use crate::claims::Prize;
use crate::support::{connect, seconds, steady};

fn the_next_failover_is_followed(kind: Kind) {
    let deployment = steady(kind, &Config { relayed: true, down_after: seconds(15), ..Config::default() });
    let client = connect(&deployment);
    assert!(Prize::Tick.take(&client, "{a}before").unwrap());
    let servers = deployment.servers().iter().chain(deployment.sentinels());
    assert!(servers.map(|server| server.lose_idle_connections(Duration::ZERO)).sum::<usize>() > 0);

    let old = deployment.primary_for("a");
    deployment.await_named(deployment.fail_over(old));
    old.kill();
    assert!(wait_for("a grant on the new primary", || Prize::Lock.take(&client, "{a}after").ok()));
}

on_each_deployment! {
    a_client_that_lost_its_idle_connections_finds_the_new_primary: the_next_failover_is_followed;
}
