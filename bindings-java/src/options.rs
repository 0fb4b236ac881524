//! Reads options, each in the order of its Java class's `Key` enum.

use std::cell::RefCell;
use std::time::Duration;

use onelock::{ClientOptions, LockOptions, Result, Schedule, ScheduleOptions, host};

use crate::wire::Reader;

pub fn client(args: &mut Reader) -> Result<ClientOptions> {
    Ok(ClientOptions {
        prefix: string(args),
        timeout: duration(args, "timeout")?,
        username: string(args),
        password: string(args),
        sentinel_username: string(args),
        sentinel_password: string(args),
        tls_ca: args.optional(Reader::pem),
        tls_cert: args.optional(Reader::pem),
        tls_key: args.optional(Reader::pem),
        replicas: count(args, "replicas")?,
    })
}

pub fn lock(args: &mut Reader) -> Result<LockOptions> {
    Ok(LockOptions {
        ttl: duration(args, "ttl")?,
        wait: duration(args, "maxWait")?,
        attempts: count(args, "attempts")?,
        retry_delay: duration(args, "retryDelay")?,
        renew: args.optional(Reader::flag),
        max_hold: duration(args, "maxHold")?,
        min_hold: duration(args, "minHold")?,
        token: string(args),
        await_release: args.optional(Reader::flag),
    })
}

/// Reads the rest of a request. Parsing a cron line costs a good part of a round trip, so a thread keeps its last.
pub fn schedule(args: &mut Reader) -> Result<Schedule> {
    thread_local!(static LAST: RefCell<Option<(Vec<u8>, Schedule)>> = const { RefCell::new(None) });
    LAST.with_borrow_mut(|last| match last {
        Some((bytes, schedule)) if bytes == args.0 => Ok(schedule.clone()),
        _ => Ok(last.insert((args.0.to_vec(), parse_schedule(args)?)).1.clone()),
    })
}

fn parse_schedule(args: &mut Reader) -> Result<Schedule> {
    Schedule::new(ScheduleOptions {
        cron: string(args),
        every: duration(args, "every")?,
        tick: args.optional(|args| args.time("tick")).transpose()?,
        delay: duration(args, "delay")?,
        zone: string(args),
        max_late: duration(args, "maxLate")?,
    })
}

fn string(args: &mut Reader) -> Option<String> {
    args.optional(Reader::text).map(str::to_owned)
}

fn duration(args: &mut Reader, what: &str) -> Result<Option<Duration>> {
    args.optional(|args| args.duration(what)).transpose()
}

fn count(args: &mut Reader, what: &str) -> Result<Option<u32>> {
    args.optional(|args| host::count(what, args.integer() as f64)).transpose()
}
