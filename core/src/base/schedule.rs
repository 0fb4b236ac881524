//! When a job is due, and which tick a call serves.

use std::{
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use crate::base::{Error, FOREVER, Result, ScheduleOptions, cron::Cron, terms::span};

const DEFAULT_MAX_LATE: Duration = Duration::from_secs(5 * 60);
const YEAR_10000: Duration = Duration::from_secs(253_402_300_800);

/// A checked schedule. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Schedule(pub(crate) Kind);

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Cron { cron: Arc<Cron>, max_late: Duration },
    Every(Duration),
    Tick(SystemTime),
    Delay(Duration),
}

impl Schedule {
    /// Checks a schedule, so that a bad one fails when its job is declared.
    pub fn new(options: ScheduleOptions) -> Result<Self> {
        let ScheduleOptions { cron, every, tick, delay, zone, max_late } = options;
        if cron.is_none() && (zone.is_some() || max_late.is_some()) {
            return Err(Error::invalid("zone and max_late apply only to a cron schedule"));
        }
        Ok(Self(match (cron, every, tick, delay) {
            (Some(line), None, None, None) => Kind::Cron {
                cron: Cron::parse(&line, zone.as_deref()).map_err(Error::invalid)?.into(),
                max_late: match max_late {
                    Some(FOREVER) => {
                        return Err(Error::invalid("max_late must be finite, since a tick's record expires"));
                    }
                    given => span("max_late", given.unwrap_or(DEFAULT_MAX_LATE))?,
                },
            },
            (None, Some(period), None, None) => Kind::Every(span("every", period)?),
            (None, None, Some(time), None) if (UNIX_EPOCH..UNIX_EPOCH + YEAR_10000).contains(&time) => Kind::Tick(time),
            (None, None, Some(_), None) => return Err(Error::invalid("tick must be between the years 1970 and 9999")),
            (None, None, None, Some(gap)) => Kind::Delay(span("delay", gap)?),
            _ => return Err(Error::invalid("a schedule needs exactly one of cron, every, tick and delay")),
        }))
    }

    /// A cron line of 5 fields, or 6 with seconds first, in the process's own zone.
    pub fn cron(line: &str) -> Result<Self> {
        Self::new(ScheduleOptions::new().cron(line))
    }

    /// At most one run for each `period`, paced by Redis's clock.
    pub fn every(period: Duration) -> Result<Self> {
        Self::new(ScheduleOptions::new().every(period))
    }

    /// The scheduled time itself, from a scheduler that supplies it.
    pub fn tick(time: SystemTime) -> Result<Self> {
        Self::new(ScheduleOptions::new().tick(time))
    }

    /// At least `gap` from the end of one run to the start of the next.
    pub fn delay(gap: Duration) -> Result<Self> {
        Self::new(ScheduleOptions::new().delay(gap))
    }

    /// The tick that a call at `now` serves, however late. `None` where Redis's clock decides.
    pub fn tick_at(&self, now: SystemTime) -> Option<SystemTime> {
        match &self.0 {
            Kind::Cron { cron, .. } => cron.tick_at(now).map(|tick| tick.at),
            Kind::Tick(time) => Some(*time),
            Kind::Every(_) | Kind::Delay(_) => None,
        }
    }
}
