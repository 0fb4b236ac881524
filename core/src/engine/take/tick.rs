//! Claims a scheduled tick. A lock prevents overlap; the tick's record prevents repetition.

use std::time::{Duration, SystemTime};

use super::{Attempt, counted::Need};
use crate::{
    base::{
        Error, ErrorKind, Event, EventKind, Holder, Outcome, Result, Schedule, clock::Moment, error::Quoted,
        schedule::Kind, terms::Waiting,
    },
    engine::{Grant, lease::KnownRun},
    protocol::{Claimed, MOST_SKEW, RunRecord, TickTerms, ledger::Entry, ops},
    store::Backing,
};

enum Skip {
    Claimed,
    Running,
    Late,
    Ahead { lead: Duration, by: Holder },
}

impl Attempt<'_> {
    pub(super) async fn claim(&mut self, schedule: &Schedule, waiting: Waiting) -> Result<Option<Grant>> {
        let Some(terms) = TickTerms::new(schedule, SystemTime::now()) else { return Ok(self.skip(Skip::Late)) };
        let (taker, mut made) = (self.taker, 0);
        loop {
            let known = taker.leases.last_run(&self.who.keys);
            let is_grant = |reply: &Claimed| matches!(reply, Claimed::Granted { .. });
            let (answer, backing) =
                match self.ask(ops::claim(&self.who, &terms, SystemTime::now()), is_grant, true).await {
                    Ok(Some(counted)) => counted,
                    Ok(None) => {
                        self.start_over().await?;
                        continue;
                    }
                    Err(failure) => return Err(self.fail(failure).await),
                };
            let known_run = |run| KnownRun {
                keys: self.who.keys.clone(),
                run,
                kept: terms.kept,
                stamp: backing.stamp,
                is_own: false,
            };
            match answer.reply {
                Claimed::Granted { fence, tick, before } => {
                    if let Some(run) = forgotten_run(known, &backing, before) {
                        taker.leases.restore_run(&known_run(run)).await?;
                        self.start_over().await?;
                        continue;
                    }
                    match self.need(&backing, Moment::default()).await {
                        Need::Nothing => {}
                        Need::Entry => continue,
                        Need::ToGiveUp => return Ok(self.skip(Skip::Running)),
                    }
                    if let Some(grant) = self.granted(fence, Some((tick, terms.kept)), answer.sent, backing)? {
                        taker.hub.counters.ticks_claimed.add();
                        return Ok(Some(grant));
                    }
                }
                // The caller's clock ran a little fast over the gap. Skipping would double the gap.
                Claimed::Early(to_go) => taker.background.sleep(to_go).await,
                Claimed::Running => {
                    made += 1;
                    if !self.pause(waiting, made).await {
                        return Ok(self.skip(Skip::Running));
                    }
                }
                Claimed::Skew(redis_time) => return Err(skewed(schedule, redis_time)),
                Claimed::Already(run) => {
                    run.into_iter().for_each(|run| taker.leases.remember_run(known_run(run)));
                    return Ok(self.skip(Skip::Claimed));
                }
                Claimed::Ahead { lead, by } => return Ok(self.skip(Skip::Ahead { lead, by: Holder::read(&by, &by) })),
            }
        }
    }

    fn skip(&self, why: Skip) -> Option<Grant> {
        let (hub, name) = (&self.taker.hub, self.who.name());
        hub.counters.ticks_skipped.add();
        hub.emit(matches!(why, Skip::Late | Skip::Ahead { .. }), || {
            let (reason, cause) = why.explain();
            let message = format!("job {} was skipped: {cause}", Quoted(name));
            Event { reason: Some(reason), ..Event::new(EventKind::TickSkipped, Some(name), message) }
        });
        None
    }
}

/// A run that came after the tick `before`, which the job's record had: in the ledger, or as this client `knew` it from
/// another witness. The claim that was granted is then judged again, once that run is back in the record.
fn forgotten_run(knew: Option<KnownRun>, backing: &Backing, before: Option<u64>) -> Option<RunRecord> {
    let knew = knew.filter(|known| known.stamp != backing.stamp && !backing.is_own_reset).map(|known| known.run);
    let noted = match backing.entry {
        Entry::Ours { note: Some(note), .. } => Some(RunRecord {
            tick: note.tick,
            by: Vec::new(),
            started: note.tick,
            ended: note.ended,
            outcome: Outcome::Unknown,
        }),
        _ => None,
    };
    noted.into_iter().chain(knew).filter(|run| Some(run.tick) > before).max_by_key(|run| run.tick)
}

impl Skip {
    fn explain(&self) -> (&'static str, String) {
        match self {
            Self::Claimed => ("claimed", "its tick has been claimed already".into()),
            Self::Running => ("running", "an earlier run still holds the lock".into()),
            Self::Late => {
                let hint = "do the schedule and zone match the scheduler's?";
                ("late", format!("the call came more than max_late after its tick; {hint}"))
            }
            Self::Ahead { lead, by } => {
                let cause = format!("{by} has claimed a tick that is {} s ahead of Redis's clock", lead.as_secs());
                ("ahead", format!("{cause}, so every tick before it is skipped; check the clocks of both"))
            }
        }
    }
}

fn skewed(schedule: &Schedule, redis_time: SystemTime) -> Error {
    let (what, time) = match schedule.0 {
        Kind::Tick(time) => ("the tick", time),
        _ => ("this host's clock", SystemTime::now()),
    };
    let (gap, side) = time
        .duration_since(redis_time)
        .map_or_else(|behind| (behind.duration(), "behind"), |ahead| (ahead, "ahead of"));
    let message = format!("{what} is {} s {side} Redis's clock; the limit is {} s", gap.as_secs(), MOST_SKEW.as_secs());
    Error::new(ErrorKind::Rejected, message)
}
