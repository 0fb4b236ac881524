//! How much work a test does: a short form by default, and more on request.

/// `long` with `ONELOCK_LONG=1`, and else `short`.
pub fn short_or_long<T>(short: T, long: T) -> T {
    if std::env::var_os("ONELOCK_LONG").is_some_and(|value| value == "1") { long } else { short }
}

/// The runs of an exit or fork program: `ONELOCK_REPEATS`, or one.
pub fn repeats() -> std::ops::RangeInclusive<u32> {
    let count = std::env::var("ONELOCK_REPEATS").map_or(Some(1), |count| count.parse().ok().filter(|&count| count > 0));
    1..=count.expect("ONELOCK_REPEATS should be a number above 0")
}
