//! Claims a scheduled tick. A lock prevents overlap; the tick's record prevents repetition.

use std::time::{Duration, SystemTime};

use redis::{Value, from_redis_value};

use crate::{
    base::{
        Error, ErrorKind, Event, EventKind, Result, Schedule,
        clock::{from_epoch_millis, millis, to_epoch_millis},
        error::Quoted,
        schedule::Kind,
        terms::Patience,
    },
    engine::{Lease, attempt::Attempt},
    net::io::{Failure, Request},
    protocol::scripts,
};

/// A clock further than this from Redis's is refused, or it could claim ticks that the others have yet to run.
const MOST_SKEW: Duration = Duration::from_secs(5 * 60);
/// The least time for which a record is kept, so that an operator can still see last week's run.
const LEAST_KEPT: Duration = Duration::from_secs(8 * 24 * 3600);

/// What a call asks for.
struct Wanted {
    kind: &'static str,
    /// The tick, period or gap.
    given_ms: u64,
    /// How long until the schedule's next tick, or until this one can no longer be claimed.
    span: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Skip {
    Claimed,
    Running,
    Late,
}

pub(crate) async fn claim(attempt: &mut Attempt, schedule: &Schedule, patience: Patience) -> Result<Option<Lease>> {
    let Some(wanted) = wanted(schedule, SystemTime::now()) else { return Ok(skip(attempt, Skip::Late)) };
    let mut made = 0;
    loop {
        let answer = match attempt.ask(&request(attempt, schedule, &wanted), is_granted).await {
            Ok(answer) => answer,
            Err(failure) => return Err(attempt.fail(failure).await),
        };
        let (word, number, tick): (String, u64, u64) = from_redis_value(answer.value).map_err(Failure::from)?;
        match word.as_str() {
            "granted" => {
                if let Some(lease) = attempt.take(number, answer.sent, Some(from_epoch_millis(tick)))? {
                    attempt.engine.hub.counters.ticks_claimed.add();
                    return Ok(Some(lease));
                }
            }
            // The caller's clock ran a little fast over the gap. Skipping would double the gap.
            "early" => attempt.engine.background.sleep(Duration::from_millis(number)).await,
            "running" => {
                made += 1;
                if !attempt.pause(patience, made).await {
                    return Ok(skip(attempt, Skip::Running));
                }
            }
            "skew" => return Err(skewed(schedule, from_epoch_millis(number))),
            _ => return Ok(skip(attempt, Skip::Claimed)),
        }
    }
}

/// The tick is worked out from the caller's own clock, the one that fired its scheduler, so skew does not matter.
fn wanted(schedule: &Schedule, now: SystemTime) -> Option<Wanted> {
    Some(match &schedule.0 {
        Kind::Cron { cron, max_late } => {
            let tick = cron.tick_at(now).filter(|tick| tick.late <= *max_late)?;
            Wanted { kind: "tick", given_ms: to_epoch_millis(tick.at), span: tick.period.max(*max_late) }
        }
        Kind::Tick(time) => Wanted { kind: "tick", given_ms: to_epoch_millis(*time), span: Duration::ZERO },
        Kind::Every(period) => Wanted { kind: "every", given_ms: millis(*period), span: *period },
        Kind::Delay(gap) => Wanted { kind: "delay", given_ms: millis(*gap), span: *gap },
    })
}

fn request(attempt: &Attempt, schedule: &Schedule, wanted: &Wanted) -> Request {
    let (skew, unbounded) = (millis(MOST_SKEW), 1 << 53);
    let (earliest, latest) = match schedule.0 {
        Kind::Cron { .. } => {
            let now = to_epoch_millis(SystemTime::now());
            (now.saturating_sub(skew), now + skew)
        }
        Kind::Tick(_) => (wanted.given_ms.saturating_sub(skew), unbounded),
        Kind::Every(_) | Kind::Delay(_) => (0, unbounded),
    };
    let allowance = (wanted.span / 10).min(Duration::from_secs(5));
    let kept = (wanted.span * 2 + MOST_SKEW * 2).max(LEAST_KEPT);
    let mut request = attempt.claim.asking(&scripts::CLAIM, wanted.kind);
    request.command.arg(wanted.given_ms).arg(millis(allowance)).arg(millis(kept)).arg(earliest).arg(latest);
    request
}

fn is_granted(reply: &Value) -> bool {
    matches!(reply.as_sequence(), Some([Value::BulkString(word), ..]) if word == b"granted")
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

fn skip(attempt: &Attempt, why: Skip) -> Option<Lease> {
    let (reason, cause) = match why {
        Skip::Claimed => ("claimed", "its tick has been claimed already"),
        Skip::Running => ("running", "an earlier run still holds the lock"),
        Skip::Late => {
            ("late", "the call came more than max_late after its tick; do the schedule and zone match the scheduler's?")
        }
    };
    let (hub, name) = (&attempt.engine.hub, attempt.claim.name());
    hub.counters.ticks_skipped.add();
    hub.emit(why == Skip::Late, || Event {
        reason: Some(reason),
        ..Event::new(EventKind::TickSkipped, Some(name), format!("job {} was skipped: {cause}", Quoted(name)))
    });
    None
}
