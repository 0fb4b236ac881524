//! The process's own time zone.

use std::time::{Duration, UNIX_EPOCH};

use onelock::Schedule;
use onelock_tests::alone::alone;

#[test]
fn a_job_takes_the_zone_that_is_in_force_when_it_is_declared() {
    alone(|| {
        let declare_in = |zone| {
            // SAFETY: no other thread of this process reads the environment meanwhile.
            unsafe { std::env::set_var("TZ", zone) };
            Schedule::cron("0 12 * * *").unwrap()
        };
        let hour_in_utc = |schedule: Schedule| {
            let tick = schedule.tick_at(UNIX_EPOCH + Duration::from_secs(1_800_000_000)).unwrap();
            tick.duration_since(UNIX_EPOCH).unwrap().as_secs() / 3600 % 24
        };
        let schedules = ["Asia/Tokyo", "America/Lima", "UTC", ":Asia/Dubai", "CST-8", "Asia/Tokyo"].map(declare_in);
        assert_eq!(schedules.map(hour_in_utc), [3, 17, 12, 8, 4, 3]);
    });
}
