//! A lock is given up around a failover, when the old primary would accept that and the new one never hear of it.

use std::{env, io, thread};

use onelock::blocking::{Client, Lease};
use onelock::{HolderState, LockOptions, Outcome, Schedule};
use onelock_testbed::{Deployment, Kind, wait_until};
use onelock_tests::alone::{is_alone, rerun};
use onelock_tests::{PATIENCE, Worker, eventually};

use crate::calm;
use crate::support::{connect, seconds, ttl};

/// Where in a failover the call is made.
#[derive(Clone, Copy)]
enum Moment {
    /// A replica has been promoted. The Sentinels still name the old primary, and the other replica still follows it.
    SentinelPromoted,
    /// The Sentinels name the new primary. They tell the old one some ten seconds later.
    SentinelNamed,
    /// The replica is behind, and `CLUSTER FAILOVER FORCE` promotes it just after the old primary has acted.
    ClusterForced,
}

struct Scene {
    moment: Moment,
    deployment: Deployment,
}

impl Scene {
    fn new(moment: Moment) -> Self {
        let deployment = match moment {
            Moment::SentinelPromoted => calm(Kind::Sentinel, 2),
            Moment::SentinelNamed => calm(Kind::Sentinel, 1),
            Moment::ClusterForced => calm(Kind::Cluster, 1),
        };
        Self { moment, deployment }
    }

    /// A client that has already found the primary.
    fn client(&self) -> Client {
        let client = connect(&self.deployment);
        client.inspect("a").unwrap();
        client
    }

    /// Fails over, and makes `call`, which changes the key "a", at the chosen moment.
    fn fail_over_around(&self, call: impl FnOnce() + Send) {
        let (deployment, old) = (&self.deployment, self.deployment.primary_for("a"));
        match self.moment {
            Moment::SentinelPromoted => {
                let promoted = deployment.fail_over(old);
                call();
                deployment.await_named(promoted);
            }
            Moment::SentinelNamed => {
                deployment.await_named(deployment.fail_over(old));
                call();
            }
            Moment::ClusterForced => thread::scope(|scope| {
                let (replica, value) = (deployment.replicas_of(old)[0], || old.query::<Option<String>>(&["GET", "a"]));
                let before = value();
                replica.cut_replication();
                let call = scope.spawn(call);
                wait_until("the old primary to act", || call.is_finished() || value() != before);
                replica.force_failover("FORCE");
                replica.mend_replication();
                wait_until("the old primary to step down", || !old.is_primary());
            }),
        }
    }

    /// The lock's ttl is far longer than this wait, so its expiry does not pass for a release.
    #[track_caller]
    fn assert_free(&self) {
        let next = connect(&self.deployment).acquire("a", &LockOptions::new().wait(PATIENCE));
        next.expect("the lock should be free on the new primary").detach();
    }

    /// Leaves the lock taken with nobody to look after it, and gives its token.
    fn pass_on(&self) -> String {
        let client = self.client();
        client.acquire("a", &ttl(120).renew(false)).map(Lease::detach).unwrap().token().into()
    }
}

fn release(scene: &Scene, options: &LockOptions) {
    let client = scene.client();
    let lease = client.acquire("a", options).unwrap();
    scene.fail_over_around(|| lease.release().unwrap());
    scene.assert_free();
}

fn release_by_token(scene: &Scene) {
    let (token, client) = (scene.pass_on(), scene.client());
    scene.fail_over_around(|| assert!(client.release("a", &token).unwrap()));
    scene.assert_free();
}

fn revoke_now(scene: &Scene) {
    let (_, client) = (scene.pass_on(), scene.client());
    scene.fail_over_around(|| assert!(client.revoke_now("a").unwrap()));
    scene.assert_free();
}

fn revoke(scene: &Scene) {
    let (_, client) = (scene.pass_on(), scene.client());
    scene.fail_over_around(|| assert!(client.revoke("a").unwrap()));
    let observer = scene.client();
    let state = || observer.inspect("a").unwrap().holder.map(|holder| holder.state);
    eventually("the new primary has the lock as revoked", || state() == Some(HolderState::Revoked));
}

fn end_a_run(scene: &Scene) {
    let client = scene.client();
    let run = client.claim_tick("a", &Schedule::every(seconds(3600)).unwrap(), &ttl(120)).unwrap().unwrap();
    scene.fail_over_around(|| run.finish(Outcome::Failed).unwrap());
    scene.assert_free();
    assert_eq!(scene.client().inspect("a").unwrap().last_run.unwrap().outcome, Outcome::Failed);
}

#[test]
fn an_exit_waits_until_its_release_has_reached_the_new_primary() {
    let program = || {
        let lease = Client::new(&env::var("ONELOCK_URL").unwrap()).unwrap().acquire("a", &ttl(120)).unwrap();
        println!("\nready");
        io::stdin().read_line(&mut String::new()).unwrap();
        lease.release().unwrap();
    };
    if is_alone() {
        return program();
    }
    let scene = Scene::new(Moment::SentinelPromoted);
    let mut worker = Worker::spawn(rerun(&program).env("ONELOCK_URL", scene.deployment.url()));
    worker.expect("ready");
    scene.fail_over_around(|| worker.nudge());
    assert!(worker.process.child().wait().unwrap().success());
    scene.assert_free();
}

macro_rules! at_each_moment {
    ($($name:ident: $test:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn before_the_sentinels_name_it() {
                $test(&Scene::new(Moment::SentinelPromoted));
            }

            #[test]
            fn after_the_sentinels_name_it() {
                $test(&Scene::new(Moment::SentinelNamed));
            }

            #[test]
            fn in_a_forced_cluster_failover() {
                $test(&Scene::new(Moment::ClusterForced));
            }
        }
    )*};
}

at_each_moment! {
    a_release_reaches_the_new_primary: |scene| release(scene, &ttl(120));
    a_release_that_is_not_awaited_reaches_the_new_primary: |scene| release(scene, &ttl(120).await_release(false));
    a_release_by_token_reaches_the_new_primary: release_by_token;
    the_end_of_a_run_reaches_the_new_primary: end_a_run;
    a_revoke_reaches_the_new_primary: revoke;
    a_revoke_now_reaches_the_new_primary: revoke_now;
}
