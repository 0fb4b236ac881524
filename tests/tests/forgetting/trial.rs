//! One run: a holder wins every prize, Redis forgets, and two rivals ask for them all.

use onelock_testbed::{Deployment, Server};

use crate::contender::{Answer, Contender, Set};

/// The prizes that somebody else had first, and gave up.
const EARLIER: &[&str] = &["plain-0", "token-0", "tick-0", "unrenewed-1", "cron-1"];

/// The steps of a fault. Each gets the same [`Scene`].
pub trait Fault {
    /// While the earlier holder has its prizes.
    fn prepare(&mut self, _: &Scene) {}
    /// Once the holder has them all.
    fn strike(&mut self, scene: &Scene);
    /// While the rivals ask.
    fn go_on(&mut self, _: &Scene) {}
    fn mend(&mut self, _: &Scene) {}
    /// Whether a lock may go to a rival once its holder has been told that it is lost.
    fn may_end_leases(&self) -> bool {
        false
    }
}

pub struct Scene<'a> {
    pub deployment: &'a Deployment,
    /// The primary to harm. In a Cluster it has at least half of the prizes.
    pub primary: &'a Server,
    pub set: Set,
    /// The group of prizes that it is sure to have.
    pub group: usize,
}

/// Labels of prizes.
#[derive(Debug, Default, PartialEq)]
pub struct Harm {
    pub second_holders: Vec<String>,
    pub doubled_ticks: Vec<String>,
    /// Leases that were lost, or whose release failed, under a fault that should have let them carry on.
    pub lost: Vec<String>,
}

/// `query` goes behind the URL. `number` varies the run.
pub fn run(deployment: &Deployment, fault: &mut dyn Fault, query: &str, number: usize) -> Harm {
    let (url, set, group) = (deployment.url() + query, Set::new(), number % 2);
    let primary = deployment.primary_for(&set.name(&format!("plain-{group}")));
    let scene = Scene { deployment, primary, set: set.clone(), group };
    // Whoever comes first to a server writes its witness, which decides how it takes a flush.
    let mut holder = if number % 4 < 2 { Contender::start(&url) } else { Contender::connected(&url, &set) };
    let (mut connected, mut new) = (Contender::start(&url), Contender::start(&url));

    connected.win(&set.earlier().only(EARLIER));
    fault.prepare(&scene);
    assert_eq!(connected.ask("release"), Answer::new());
    holder.win(&set);
    fault.strike(&scene);
    connected.begin(&set);
    new.begin(&set);
    fault.go_on(&scene);
    let won: Vec<_> = connected.answer().into_iter().chain(new.answer()).collect();

    let mut lost = holder.ask("lost");
    let mut harm = Harm::default();
    for (label, at) in won {
        if ["running", "cron", "every", "tick", "delay"].iter().any(|kind| label.starts_with(kind)) {
            harm.doubled_ticks.push(label);
        } else if !fault.may_end_leases() || lost.get(&label).is_none_or(|&lost_at| lost_at > at) {
            harm.second_holders.push(label);
        }
    }
    lost.extend(holder.ask("release"));
    harm.lost = lost.into_keys().filter(|_| !fault.may_end_leases()).collect();
    drop((holder, connected, new));
    fault.mend(&scene);
    harm
}
