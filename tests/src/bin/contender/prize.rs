//! What contenders ask for: each kind of lease and each kind of schedule, in two groups that have a slot each.

use std::time::{Duration, UNIX_EPOCH};

use onelock::blocking::{Client, Lease};
use onelock::{LockOptions, Result, Schedule, ScheduleOptions};

const KINDS: [&str; 9] = ["plain", "token", "min_hold", "unrenewed", "running", "cron", "every", "tick", "delay"];
const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

pub struct Prize {
    /// Such as `plain-0`.
    pub label: String,
    /// Such as `{set-0}plain`.
    name: String,
    kind: &'static str,
}

impl Prize {
    pub fn all(set: &str) -> impl Iterator<Item = Self> {
        let prize = move |group, kind| Self {
            label: format!("{kind}-{group}"),
            name: format!("{{{set}-{group}}}{kind}"),
            kind,
        };
        (0..2).flat_map(move |group| KINDS.map(|kind| prize(group, kind)))
    }

    /// Whether its winner finishes at once, so that only the tick's record stands in a rival's way.
    pub fn is_short_job(&self) -> bool {
        matches!(self.kind, "cron" | "every" | "tick" | "delay")
    }

    /// `second` is the epoch second at which the jobs that go by the calendar are due.
    pub fn take(&self, client: &Client, second: u64) -> Result<Option<Lease>> {
        let plain = LockOptions::new();
        let claim = |schedule: Result<Schedule>| client.claim_tick(&self.name, &schedule?, &LockOptions::new());
        match self.kind {
            "plain" => client.try_acquire(&self.name, &plain),
            "token" => client.try_acquire(&self.name, &plain.token("the-same-for-all")),
            "min_hold" => client.try_acquire(&self.name, &plain.min_hold(MINUTE / 3)),
            "unrenewed" => client.try_acquire(&self.name, &plain.renew(false).ttl(2 * MINUTE)),
            "running" | "every" => claim(Schedule::every(HOUR)),
            "delay" => claim(Schedule::delay(HOUR)),
            "tick" => claim(Schedule::tick(UNIX_EPOCH + Duration::from_secs(second))),
            _ => {
                let daily = format!("{} {} {} * * *", second % 60, second / 60 % 60, second / 3600 % 24);
                claim(Schedule::new(ScheduleOptions::new().cron(daily).zone("UTC")))
            }
        }
    }
}
