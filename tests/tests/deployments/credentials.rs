use onelock::blocking::Client;
use onelock::{ClientOptions, ErrorKind, LockOptions};
use onelock_testbed::{Config, Deployment, Kind};

use crate::support::{hand_over, queue};
use crate::{NAMES, assert_error, assert_locks, refusal};

fn with_user(kind: Kind) -> Deployment {
    let deployment = Deployment::start(kind);
    deployment.run_everywhere(&["ACL", "SETUSER", "app", "on", ">p@ss/#%,1", "~*", "&*", "+@all"]);
    deployment.run_everywhere(&["ACL", "SETUSER", "default", "off"]);
    deployment
}

fn login(password: &str) -> ClientOptions {
    ClientOptions::new().username("app").password(password)
}

#[test]
fn an_acl_user_logs_in_from_the_url_or_the_options() {
    for kind in [Kind::Single, Kind::Sentinel, Kind::Cluster] {
        let deployment = with_user(kind);
        let url = deployment.url();
        assert_locks(&deployment, &url.replace("://", "://app:p%40ss%2F%23%25%2C1@"), ClientOptions::new());
        assert_locks(&deployment, &url, login("p@ss/#%,1"));

        assert_error(&refusal(&url, ClientOptions::new()), ErrorKind::Rejected, "auth");
        let error = refusal(&url, login("hunter2"));
        assert_error(&error, ErrorKind::Rejected, "password");
        assert!(!format!("{error} {error:?}").contains("hunter2"));
    }
}

#[test]
fn the_sentinels_have_credentials_of_their_own() {
    let config = Config { sentinel_password: Some("watch".into()), ..Config::with_password("data") };
    let sentinel = Deployment::start_with(Kind::Sentinel, &config);
    let url = sentinel.url();
    assert_locks(&sentinel, &url, ClientOptions::new().sentinel_password("watch"));

    assert_error(&refusal(&url, ClientOptions::new()), ErrorKind::Rejected, "sentinel");
    let error = refusal(&url, ClientOptions::new().sentinel_password("hunter2"));
    assert_error(&error, ErrorKind::Rejected, "sentinel");
    assert!(!format!("{error} {error:?}").contains("hunter2"));
}

#[test]
fn rotated_credentials_reach_every_server() {
    for kind in [Kind::Sentinel, Kind::Cluster] {
        let deployment = with_user(kind);
        let client = Client::with_options(&deployment.url(), login("p@ss/#%,1")).unwrap();
        let held = NAMES.map(|name| (client.acquire(name, &LockOptions::new()).unwrap(), queue(&client, name)));

        deployment.run_everywhere(&["ACL", "SETUSER", "app", ">new"]);
        client.set_credentials(None, "new");
        deployment.run_everywhere(&["ACL", "SETUSER", "app", "<p@ss/#%,1"]);
        deployment.run_everywhere(&["CLIENT", "KILL", "USER", "app"]);

        for (lease, waiter) in held {
            hand_over(lease, waiter);
        }
    }
}
