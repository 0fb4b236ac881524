//! The rules that a run must keep besides one holder at a time. Times are nanoseconds from `history::now`.

use std::collections::{BTreeMap, HashMap};

const SECOND: u64 = 1_000_000_000;
/// How long a lock may stay taken after its release.
const LONGEST_BLOCK: u64 = 5 * SECOND;
/// A call that fails has ended within this time, and undoes its grant then.
const TIMEOUT: u64 = 5 * SECOND;
/// The longest ttl of any lane.
const LONGEST_TTL: u64 = 20 * SECOND;
/// How the tokens begin that the workers choose themselves.
const OWN_TOKEN: &str = "own-";

/// What a fault excuses while it lasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Harm {
    /// Nothing: Redis is healthy.
    None,
    /// Calls may fail, but a release must still get through.
    Calls,
    /// There is no primary to release a lock on.
    Outage,
    /// An outage, after which locks that were released meanwhile may be back until they expire.
    Rollback,
    /// Calls may fail, and leases may be lost. A lock with a caller's token may lose the key that its release needs.
    Eviction,
}

/// One fault, from its start until the deployment had settled.
pub struct Episode {
    pub name: String,
    pub harm: Harm,
    pub start: u64,
    pub end: u64,
}

pub struct FailedCall {
    pub start: u64,
    pub end: u64,
    pub details: String,
}

/// A caller was turned away at `time` or later, and then saw `token` on the lock.
pub struct Block {
    pub time: u64,
    pub name: String,
    pub token: String,
}

/// What the workers and the faults did, in any order but for the episodes.
#[derive(Default)]
pub struct Facts {
    pub episodes: Vec<Episode>,
    pub failed_calls: Vec<FailedCall>,
    pub blocks: Vec<Block>,
    /// Leases whose lock Redis no longer had, from their grant to their release.
    pub gone: Vec<FailedCall>,
    /// When each token was granted.
    pub grants: HashMap<String, u64>,
    /// When each token's release began.
    pub releases: HashMap<String, u64>,
    /// The ticks that ran, by job and period, both in milliseconds.
    pub ticks: BTreeMap<(String, u64), Vec<u64>>,
}

impl Facts {
    /// Two ticks of a job that are less than a period apart are one tick that ran twice.
    pub fn doubled_ticks(&self) -> Vec<String> {
        let mut found = Vec::new();
        for ((job, period), ticks) in &self.ticks {
            let mut ticks = ticks.clone();
            ticks.sort_unstable();
            let doubled = ticks.windows(2).filter(|pair| pair[1] - pair[0] < *period);
            found.extend(doubled.map(|pair| format!("{job} ran for {} and for {}", pair[0], pair[1])));
        }
        found
    }

    pub fn needless_failures(&self) -> Vec<String> {
        let needless = self.failed_calls.iter().filter(|call| self.excuse(call).is_none());
        needless.map(|call| format!("{}, {}", call.details, self.context(call.end))).collect()
    }

    /// Nothing but eviction excuses these.
    pub fn lost_grants(&self) -> Vec<String> {
        let lost = self.gone.iter().filter(|lease| !self.met(Harm::Eviction, lease.start, lease.end));
        let describe = |lease: &FailedCall| {
            format!("{}, granted {}, released {}", lease.details, self.context(lease.start), self.context(lease.end))
        };
        lost.map(describe).collect()
    }

    fn met(&self, harm: Harm, start: u64, end: u64) -> bool {
        self.episodes.iter().any(|fault| fault.harm == harm && fault.start <= end && start <= fault.end)
    }

    /// When the last lock expires that a fault may have stranded.
    pub fn stranded_until(&self) -> u64 {
        let strands = |fault: &&Episode| matches!(fault.harm, Harm::Rollback | Harm::Eviction);
        self.episodes.iter().rfind(strands).map_or(0, |fault| fault.end.saturating_add(LONGEST_TTL * 3 / 2))
    }

    /// Whether a fault has undone this token's release, or made it impossible.
    fn is_stranded(&self, token: &str, first_seen: u64) -> bool {
        let (granted, released) = (self.grants.get(token).copied(), self.releases.get(token).copied());
        // A grant that nobody got was made and undone at some time within a ttl before it was seen.
        let (earliest, latest) = (first_seen.saturating_sub(LONGEST_TTL), released.unwrap_or(first_seen));
        self.met(Harm::Rollback, released.unwrap_or(earliest), latest)
            || (token.starts_with(OWN_TOKEN) && self.met(Harm::Eviction, granted.unwrap_or(earliest), latest))
    }

    /// The last fault that could make this call fail.
    pub fn excuse(&self, call: &FailedCall) -> Option<&Episode> {
        self.episodes
            .iter()
            .rfind(|fault| fault.harm != Harm::None && fault.start <= call.end && call.start <= fault.end)
    }

    /// For each token that blocked a caller after its release, the longest such time and what it blocked.
    fn times_blocked(&self) -> BTreeMap<&str, (u64, &Block)> {
        let mut first_seen = HashMap::new();
        for block in &self.blocks {
            first_seen
                .entry(&block.token)
                .and_modify(|time: &mut u64| *time = block.time.min(*time))
                .or_insert(block.time);
        }
        let mut longest = BTreeMap::new();
        for block in &self.blocks {
            // A token that nobody released was never handed out: its call failed, and had to undo it.
            let released = self.releases.get(&block.token).copied().unwrap_or(first_seen[&block.token] + TIMEOUT);
            let released =
                released + if self.is_stranded(&block.token, first_seen[&block.token]) { LONGEST_TTL } else { 0 };
            let outages = self
                .episodes
                .iter()
                .filter(|fault| matches!(fault.harm, Harm::Outage | Harm::Rollback) && fault.start <= block.time);
            let blocked = block.time.saturating_sub(outages.map(|fault| fault.end).fold(released, u64::max));
            let entry = longest.entry(block.token.as_str()).or_insert((blocked, block));
            if blocked > entry.0 {
                *entry = (blocked, block);
            }
        }
        longest
    }

    /// The longest time for which a released lock was seen to block, in seconds.
    pub fn longest_block(&self) -> f64 {
        seconds(self.times_blocked().values().map(|&(time, _)| time).max().unwrap_or(0))
    }

    pub fn lasting_blocks(&self) -> Vec<String> {
        let describe = |(time, block): (u64, &Block)| {
            let event = if self.releases.contains_key(&block.token) { "release" } else { "failed acquire" };
            let context = self.context(block.time - time);
            format!("{} still had {} {:.1} s after its {event}, {context}", block.name, block.token, seconds(time))
        };
        self.times_blocked().into_values().filter(|&(time, _)| time > LONGEST_BLOCK).map(describe).collect()
    }

    /// Places `time` among the faults.
    pub fn context(&self, time: u64) -> String {
        match self.episodes.iter().rfind(|fault| fault.start <= time) {
            Some(fault) => format!("{:.1} s into the {} of {}", seconds(time - fault.start), fault.name, fault.start),
            None => "before the first fault".into(),
        }
    }
}

fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / SECOND as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A fault from 10 s to 20 s.
    fn with_fault(harm: Harm) -> Facts {
        let episodes = vec![Episode { name: "fault".into(), harm, start: 10 * SECOND, end: 20 * SECOND }];
        Facts { episodes, ..Facts::default() }
    }

    fn is_lasting(harm: Harm, released: Option<u64>, seen: &[u64]) -> bool {
        let mut facts = with_fault(harm);
        facts.releases.extend(released.map(|time| ("t".into(), time * SECOND)));
        facts.grants.extend(released.map(|_| ("t".into(), SECOND)));
        facts.blocks.extend(seen.iter().map(|time| Block { time: time * SECOND, name: "a".into(), token: "t".into() }));
        !facts.lasting_blocks().is_empty()
    }

    #[test]
    fn ticks_less_than_a_period_apart_are_doubled() {
        let ticks = [(("job".into(), 1000), vec![3000, 1000, 2000, 2000, 3999])].into();
        assert_eq!(Facts { ticks, ..Facts::default() }.doubled_ticks().len(), 2);
    }

    #[test]
    fn only_a_harmful_fault_during_a_call_excuses_its_failure() {
        for (harm, start, needless) in
            [(Harm::Calls, 6, 0), (Harm::Calls, 4, 1), (Harm::Calls, 21, 1), (Harm::None, 12, 1)]
        {
            let mut facts = with_fault(harm);
            facts.failed_calls.push(FailedCall {
                start: start * SECOND,
                end: (start + 5) * SECOND,
                details: "".into(),
            });
            assert_eq!(facts.needless_failures().len(), needless, "{harm:?} {start}");
        }
    }

    #[test]
    fn a_block_counts_from_the_release_or_from_the_end_of_an_outage() {
        assert!(!is_lasting(Harm::Calls, Some(11), &[2, 16]));
        assert!(is_lasting(Harm::Calls, Some(11), &[17]));
        assert!(!is_lasting(Harm::Outage, Some(11), &[25]));
        assert!(is_lasting(Harm::Outage, Some(11), &[26]));
    }

    #[test]
    fn only_a_release_that_was_rolled_back_may_block_for_a_ttl() {
        assert!(!is_lasting(Harm::Rollback, Some(11), &[31]));
        assert!(is_lasting(Harm::Rollback, Some(11), &[37]));
        assert!(is_lasting(Harm::Rollback, Some(21), &[27]));
        assert!(is_lasting(Harm::Eviction, Some(11), &[17]));
    }

    #[test]
    fn only_eviction_during_a_lease_excuses_its_loss() {
        for (harm, granted, lost) in [(Harm::Eviction, 6, 0), (Harm::Eviction, 21, 1), (Harm::Rollback, 6, 1)] {
            let mut facts = with_fault(harm);
            facts.gone.push(FailedCall { start: granted * SECOND, end: (granted + 5) * SECOND, details: "".into() });
            assert_eq!(facts.lost_grants().len(), lost, "{harm:?} {granted}");
        }
    }

    #[test]
    fn a_grant_that_nobody_got_must_be_undone() {
        assert!(!is_lasting(Harm::Calls, None, &[11, 21]));
        assert!(is_lasting(Harm::Calls, None, &[11, 22]));
    }
}
