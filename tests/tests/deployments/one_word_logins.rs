//! `redis://word@host`: redis-cli and Lettuce read the word as a password, and other clients as a user.

use onelock::blocking::Client;
use onelock::host::block_on;
use onelock::{ClientOptions, ErrorKind, LockOptions};
use onelock_testbed::{Config, Deployment, Kind, Port};
use onelock_tests::brief::side_by_side;

use crate::support::seconds;
use crate::{assert_error, assert_locks, refusal};

fn url_with(word: &str, deployment: &Deployment) -> String {
    let url = deployment.url();
    let (scheme, rest) = url.split_once("://").unwrap();
    format!("{scheme}://{word}@{}", rest.rsplit('@').next().unwrap())
}

/// Checks that `client` can lock, and that all who are connected but the testbed are logged in as `user`.
#[track_caller]
fn assert_user(deployment: &Deployment, client: &Client, user: &str) {
    client.acquire("a", &LockOptions::new()).unwrap().release().unwrap();
    let connections: String = deployment.primary().query(&["CLIENT", "LIST"]);
    let mut users: Vec<_> = connections.split(' ').filter_map(|field| field.strip_prefix("user=")).collect();
    users.retain(|&name| name != "testbed");
    users.dedup();
    assert_eq!(users, [user]);
}

#[test]
fn one_word_before_the_host_is_tried_as_the_password() {
    side_by_side([Kind::Single, Kind::Sentinel, Kind::Cluster], |kind| {
        let deployment = Deployment::start_with(kind, &Config::with_password("open/sesame"));
        assert_locks(&deployment, &url_with("open%2Fsesame", &deployment), ClientOptions::new());
    });
}

#[test]
fn one_word_before_the_host_is_never_printed() {
    let (locked, open) =
        (Deployment::start_with(Kind::Single, &Config::with_password("other")), Deployment::start(Kind::Single));
    let nobody = Port::reserve();
    let urls = [
        (url_with("opensesame", &locked), ErrorKind::Rejected),
        (url_with("opensesame", &open), ErrorKind::Rejected),
        (format!("redis://opensesame@127.0.0.1:{}", nobody.number()), ErrorKind::Unavailable),
    ];
    for (url, kind) in urls {
        let error = refusal(&url, ClientOptions::new());
        assert_error(&error, kind, "127.0.0.1");
        let client = Client::with_options(&url, ClientOptions::new().timeout(seconds(1))).unwrap();
        let findings = block_on(client.as_async().doctor());
        client.set_credentials(None, "rotated");
        let after_rotation = client.acquire("a", &LockOptions::new()).unwrap_err();
        let said = format!("{error} {error:?} {client:?} {findings:?} {after_rotation}");
        assert!(!said.contains("opensesame"), "{said}");
    }
}

#[test]
fn one_word_before_the_host_still_names_a_user() {
    for default_user in ["on", "off"] {
        let single = Deployment::start(Kind::Single);
        single.run(&["ACL", "SETUSER", "default", default_user]);
        single.run(&["ACL", "SETUSER", "app", "on", "nopass", "~*", "&*", "+@all"]);
        let url = url_with("app", &single);
        assert_user(&single, &Client::new(&url).unwrap(), "app");

        single.run(&["ACL", "SETUSER", "app", ">secret"]);
        assert_user(&single, &Client::with_options(&url, ClientOptions::new().password("secret")).unwrap(), "app");
        let client = Client::new(&url).unwrap();
        client.set_credentials(None, "secret");
        assert_user(&single, &client, "app");
    }
}

#[test]
fn a_password_that_was_the_one_word_can_be_rotated() {
    let single = Deployment::start_with(Kind::Single, &Config::with_password("opensesame"));
    let client = Client::new(&url_with("opensesame", &single)).unwrap();
    assert_user(&single, &client, "default");
    single.run(&["CONFIG", "SET", "requirepass", "rotated"]);
    client.set_credentials(None, "rotated");
    single.run(&["CLIENT", "KILL", "USER", "default"]);
    assert_user(&single, &client, "default");
}
