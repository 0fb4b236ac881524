//! One client's process, and what it reports. `src/bin/peer/cast.rs` lists the lines.

use std::process::Command;
use std::sync::Mutex;

use fastrand::Rng;
use onelock_tests::history::{History, Interval};
use onelock_tests::{Site, Worker, eventually, release};

use crate::job::Run;
use crate::network::Network;
use crate::plan::{CLIENTS, Plan};

pub struct Client<'a> {
    pub version: &'static str,
    pub grants: usize,
    index: usize,
    network: &'a Network,
    process: Worker,
}

impl<'a> Client<'a> {
    pub fn start(plan: &Plan, index: usize, site: &Site, network: &'a Network, random: &mut Rng) -> Self {
        let (version, program) = match plan.released[index] {
            true => ("the release", release::program("peer")),
            false => ("today's code", env!("CARGO_BIN_EXE_peer").into()),
        };
        let actors = (index..plan.actors).step_by(CLIENTS).count();
        let timeout = plan.beat * random.u32(1..4);
        let mut command = Command::new(program);
        command
            .args(["actors", &network.proxy.url(), &random.u64(..).to_string(), &actors.to_string()])
            .args([timeout, plan.beat, plan.ttl].map(|time| time.as_millis().to_string()))
            .args([plan.job.argument(), plan.claims.to_string()])
            .args(plan.names.iter().map(|name| format!("{name}={}", site.deployment.primary_for(name).port())));
        Self { version, grants: 0, index, network, process: Worker::spawn(&mut command) }
    }

    /// Takes in its reports until its actors have ended.
    pub fn follow(&mut self, history: &History, runs: &Mutex<Vec<Run>>) {
        let number = |text: &str| text.parse().unwrap();
        loop {
            match self.process.expect("").split(' ').collect::<Vec<_>>()[..] {
                ["lease", name, actor, fence, start, end] => {
                    let holder = format!("{actor} of client {} on {}", self.index, self.version);
                    let [fence, start, end] = [fence, start, end].map(number);
                    history.record(Interval { name: name.into(), holder, fence, start, end });
                    self.grants += 1;
                }
                ["run", name, fence, tick, start, end] => {
                    let [fence, tick, start, end] = [fence, tick, start, end].map(number);
                    runs.lock().unwrap().push(Run { name: name.into(), fence, tick, start, end });
                }
                ["silence", state] => self.network.proxy.silence(state == "on"),
                ["done"] => return,
                ref line => panic!("{line:?} is not a report"),
            }
        }
    }

    pub fn wait_idle(&mut self) {
        eventually("the client holds nothing", || {
            self.process.nudge();
            self.process.expect("counts") == "0 0"
        });
    }
}
