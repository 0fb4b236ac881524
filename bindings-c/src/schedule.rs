//! Schedules.

use std::mem::MaybeUninit;
use std::time::UNIX_EPOCH;

use onelock::ScheduleOptions;

use crate::convert::{Settable, Text, duration, invalid, output, required};
use crate::status::{Result, Status, free, guard};

/// When a job is due, for onelock_once and onelock_claim_tick. It is checked when it is made.
pub struct Schedule(Settable<(ScheduleOptions, onelock::Schedule)>);

impl Schedule {
    pub(crate) fn get(&self) -> onelock::Schedule {
        self.0.get().1
    }
}

fn declare(out: Option<&mut MaybeUninit<Box<Schedule>>>, options: impl FnOnce() -> Result<ScheduleOptions>) -> Status {
    guard(|| {
        output(out, || {
            let options = options()?;
            let checked = onelock::Schedule::new(options.clone())?;
            Ok(Box::new(Schedule(Settable::new((options, checked)))))
        })
    })
}

/// A cron line of 5 fields, or 6 with seconds first. `zone` is an IANA name, or NULL for the process's own.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_schedule_cron(
    cron: Text,
    zone: Text,
    schedule: Option<&mut MaybeUninit<Box<Schedule>>>,
) -> Status {
    declare(schedule, || {
        let mut options = ScheduleOptions::new().cron(cron.required("cron")?);
        options.zone = zone.optional("zone")?.map(Into::into);
        Ok(options)
    })
}

/// At most one run for each period, for schedulers that count from their own start.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_schedule_every(period_ms: i64, schedule: Option<&mut MaybeUninit<Box<Schedule>>>) -> Status {
    declare(schedule, || Ok(ScheduleOptions::new().every(duration("every", period_ms)?)))
}

/// The next run starts no sooner than `delay_ms` after the last one ended.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_schedule_delay(delay_ms: i64, schedule: Option<&mut MaybeUninit<Box<Schedule>>>) -> Status {
    declare(schedule, || Ok(ScheduleOptions::new().delay(duration("delay", delay_ms)?)))
}

/// The scheduled time itself, for schedulers that supply it.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_schedule_tick(epoch_ms: i64, schedule: Option<&mut MaybeUninit<Box<Schedule>>>) -> Status {
    declare(schedule, || {
        let tick = UNIX_EPOCH.checked_add(duration("tick", epoch_ms)?);
        Ok(ScheduleOptions::new().tick(tick.ok_or_else(|| invalid(format!("tick {epoch_ms} is out of range")))?))
    })
}

/// A cron call that comes later than this after its tick claims nothing. Default: 5 minutes.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_schedule_set_max_late(schedule: Option<&Schedule>, ms: i64) -> Status {
    guard(|| {
        required(schedule, "schedule")?.0.set(|(options, checked)| {
            options.max_late = Some(duration("max_late", ms)?);
            *checked = onelock::Schedule::new(options.clone())?;
            Ok(())
        })
    })
}

/// Frees a schedule.
#[unsafe(no_mangle)]
pub extern "C" fn onelock_schedule_free(schedule: Option<Box<Schedule>>) -> Status {
    free(schedule)
}
