//! Claims a scheduled tick. A lock prevents overlap; the tick's record prevents repetition.

use std::time::{Duration, SystemTime};

use super::Attempt;
use crate::{
    base::{
        Error, ErrorKind, Event, EventKind, Holder, Result, Schedule, error::Quoted, schedule::Kind, terms::Waiting,
    },
    engine::Grant,
    protocol::{Claimed, MOST_SKEW, TickTerms, ops},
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
            let answer = taker.store.run(&ops::claim(&self.who, &terms, SystemTime::now()), &self.who.doubt).await;
            let answer = match answer {
                Ok(answer) => answer,
                Err(failure) => return Err(self.fail(failure).await),
            };
            match answer.reply {
                Claimed::Granted { fence, tick } => {
                    if let Some(grant) = self.granted(fence, Some(tick), answer.sent)? {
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
                Claimed::Already => return Ok(self.skip(Skip::Claimed)),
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
