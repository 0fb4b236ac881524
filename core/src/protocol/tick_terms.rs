//! Which tick a call asks for, and on what conditions.

use std::time::{Duration, SystemTime};

use crate::base::{
    Schedule,
    clock::{millis, to_epoch_millis},
    schedule::Kind,
};

/// A clock further than this from Redis's is refused, or it could claim ticks that the others have yet to run.
pub(crate) const MOST_SKEW: Duration = Duration::from_secs(5 * 60);
/// How early any scheduler may wake.
const A_LITTLE_EARLY: Duration = Duration::from_secs(5);
/// The furthest ahead of Redis's time that a caller whose clock is accepted can put a record.
pub(super) const MOST_AHEAD: Duration = MOST_SKEW.saturating_add(A_LITTLE_EARLY);

const DAY: Duration = Duration::from_secs(24 * 3600);
/// The least time for which a record is kept, so that an operator can still see last week's run.
const LEAST_KEPT: Duration = DAY.saturating_mul(8);
/// A caller that supplies the tick gives no period, and may name the same tick for a whole year.
pub(super) const KEPT_WITH_NO_PERIOD: Duration = DAY.saturating_mul(400);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Due {
    /// At this epoch millisecond, by the caller's clock.
    Cron(u64),
    /// At this epoch millisecond, which the caller supplies.
    At(u64),
    Every(Duration),
    After(Duration),
}

pub(crate) struct TickTerms {
    pub(super) due: Due,
    /// How early a call may come, where Redis's clock decides.
    pub(super) early: Duration,
    /// How long the record is kept.
    pub kept: Duration,
}

impl TickTerms {
    /// For a call at `now`, or `None` if that is too late for its tick. A cron tick is worked out from the caller's own
    /// clock, the one that fired its scheduler, so skew does not matter.
    pub(crate) fn new(schedule: &Schedule, now: SystemTime) -> Option<Self> {
        let kept = |span: Duration| (span * 2 + MOST_SKEW * 2).max(LEAST_KEPT);
        let (due, early, kept) = match schedule.0 {
            Kind::Cron { ref cron, max_late } => {
                let tick = cron.tick_at(now).filter(|tick| tick.late <= max_late)?;
                (Due::Cron(to_epoch_millis(tick.at)), Duration::ZERO, kept(tick.period.max(max_late)))
            }
            Kind::Tick(time) => (Due::At(to_epoch_millis(time)), Duration::ZERO, KEPT_WITH_NO_PERIOD),
            // The first call sets the phase. If that one was late, every later call seems early by as much.
            Kind::Every(period) => {
                (Due::Every(period), (period / 100).clamp(A_LITTLE_EARLY, MOST_SKEW).min(period / 10), kept(period))
            }
            Kind::Delay(gap) => (Due::After(gap), (gap / 10).min(A_LITTLE_EARLY), kept(gap)),
        };
        Some(Self { due, early, kept })
    }

    /// The first and last epoch millisecond that Redis's clock may show, for a request made at `now`.
    pub(super) fn bounds(&self, now: SystemTime) -> (u64, u64) {
        let (now, skew, unbounded) = (to_epoch_millis(now), millis(MOST_SKEW), 1 << 53);
        match self.due {
            Due::Cron(_) => (now.saturating_sub(skew), now + skew),
            Due::At(time) => (time.saturating_sub(skew), unbounded),
            Due::Every(_) | Due::After(_) => (0, unbounded),
        }
    }
}
