//! The witnesses that any client of this process has trusted. It takes no lock, so that it is usable after a fork.

use std::sync::Arc;

use arc_swap::ArcSwapOption;

use super::rules::Trusted;
use crate::{
    base::{address::Address, config::Config},
    protocol::witness::Witness,
};

/// A test suite may make a prefix for each test.
const MOST: usize = 256;

/// The newest first.
static TRUSTED: ArcSwapOption<Vec<Arc<Memory>>> = ArcSwapOption::const_empty();
/// A pid, and the name of the process that has it.
static NAME: ArcSwapOption<(u32, String)> = ArcSwapOption::const_empty();

struct Memory {
    database: (Address, u32),
    prefix: String,
    witness: Witness,
    flushes: Option<u64>,
}

/// What this process is called in the witnesses that it writes. A forked child is another.
pub(super) fn name() -> String {
    let (pid, known) = (std::process::id(), NAME.load_full());
    if let Some((_, name)) = known.as_deref().filter(|(owner, _)| *owner == pid) {
        return name.clone();
    }
    NAME.compare_and_swap(&known, Some(Arc::new((pid, format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1)))));
    name()
}

pub(super) fn remember(config: &Config, address: &Address, witness: &Witness, flushes: Option<u64>) {
    let (database, prefix) = ((address.clone(), config.location.db), config.prefix.clone());
    let new = Arc::new(Memory { database, prefix, witness: witness.clone(), flushes });
    TRUSTED.rcu(|all| {
        let others = all
            .iter()
            .flat_map(|all| all.iter())
            .filter(|old| old.database != new.database || old.prefix != new.prefix);
        Some(Arc::new([&new].into_iter().chain(others).take(MOST).cloned().collect::<Vec<_>>()))
    });
}

/// The last one for this prefix, or else for any.
pub(super) fn last(config: &Config, address: &Address) -> Option<Trusted> {
    let (all, database) = (TRUSTED.load_full()?, (address.clone(), config.location.db));
    let here = || all.iter().filter(|memory| memory.database == database);
    let own = here().find(|memory| memory.prefix == config.prefix);
    let memory = own.or_else(|| here().next())?;
    Some(Trusted { witness: memory.witness.clone(), flushes: memory.flushes, is_for_this_prefix: own.is_some() })
}
