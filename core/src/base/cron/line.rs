//! A cron line on the wall clock, with no zone.
//!
//! `croner` parses and matches the fields. It has no `L-3`, and joins the two day fields and counts weekdays in its
//! own way, so those fields are respelled for it and joined here.

use croner::parser::CronParser;
use croner::{Direction, Weekday};
use jiff::ToSpan;
use jiff::civil::{Date, DateTime, Time, time};

const MACROS: [(&str, &str); 7] = [
    ("@YEARLY", "0 0 1 1 *"),
    ("@ANNUALLY", "0 0 1 1 *"),
    ("@MONTHLY", "0 0 1 * *"),
    ("@WEEKLY", "0 0 * * 0"),
    ("@DAILY", "0 0 * * *"),
    ("@MIDNIGHT", "0 0 * * *"),
    ("@HOURLY", "0 * * * *"),
];
const MONTHS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS: [&str; 7] = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];

/// The rarest day, 29 February on a given weekday, comes round within 40 years.
const LONGEST_SEARCH_DAYS: usize = 41 * 366;

#[derive(Clone, Debug)]
pub(super) struct Line {
    times: croner::Cron,
    months: croner::Cron,
    /// The day-of-month entries other than `L-n`, if there are any.
    days: Option<croner::Cron>,
    /// Each `n` of an `L-n`.
    days_before_last: Vec<u16>,
    weekdays: Option<croner::Cron>,
    /// Whether one of the two day fields is enough, as in a crontab line that restricts both.
    either_day: bool,
    fixed_times: bool,
    /// Whether it was written with five fields.
    pub crontab: bool,
}

impl Line {
    pub(super) fn parse(text: &str) -> Result<Line, String> {
        let text = text.trim().to_ascii_uppercase();
        let text = MACROS.iter().find(|(name, _)| *name == text).map_or(&*text, |(_, fields)| fields);
        let mut fields: Vec<&str> = text.split_whitespace().collect();
        let crontab = fields.len() == 5;
        if crontab {
            fields.insert(0, "0");
        }
        let [second, minute, hour, day, month, weekday] = fields[..] else {
            let found = fields.len();
            return Err(format!("it needs 5 fields, 6 with seconds first, or a name like @daily; found {found}"));
        };

        let clock = [second, minute, hour].map(|field| entries(field, &[]).join(","));
        for (index, field) in clock.iter().enumerate() {
            parse_field(index, field)?;
        }
        let times = parse_fields(&format!("{} * * *", clock.join(" ")))?;
        let hourly = (0..24).all(|hour| times.pattern.hour_match(hour).unwrap_or(false));

        let mut days = entries(day, &[]);
        let from_last = |entry: &String| entry.strip_prefix("L-")?.parse::<u16>().ok().filter(|n| *n > 0);
        let days_before_last = days.iter().filter_map(from_last).collect();
        days.retain(|entry| from_last(entry).is_none());

        let weekdays = if crontab { entries(weekday, &[]) } else { spring_weekdays(weekday) };
        Ok(Line {
            times,
            months: parse_field(4, &entries(month, &MONTHS).join(","))?,
            days: (!days.is_empty()).then(|| parse_field(3, &days.join(","))).transpose()?,
            days_before_last,
            weekdays: (!weekdays.is_empty()).then(|| parse_field(5, &weekdays.join(","))).transpose()?,
            crontab,
            either_day: crontab && !day.starts_with(['*', '?']) && !weekday.starts_with(['*', '?']),
            fixed_times: !hourly && !clock.iter().any(|field| field.contains(['*', '/'])),
        })
    }

    /// Whether the line lists its times of day ("02:30"), as opposed to repeating ("every ten minutes").
    pub(super) fn names_fixed_times(&self) -> bool {
        self.fixed_times
    }

    /// The nearest matching time in one direction, `from` included.
    pub(super) fn find(&self, from: DateTime, direction: Direction) -> Option<DateTime> {
        let time_from = |start: DateTime| match direction {
            Direction::Forward => self.times.find_next_occurrence(&start, true).ok(),
            Direction::Backward => self.times.find_previous_occurrence(&start, true).ok(),
        };
        let found = time_from(from)?;
        let day = self.find_day(found.date(), direction)?;
        match direction {
            _ if day == found.date() => Some(found),
            Direction::Forward => time_from(day.to_datetime(Time::midnight())),
            Direction::Backward => time_from(day.to_datetime(time(23, 59, 59, 0))),
        }
    }

    fn find_day(&self, from: Date, direction: Direction) -> Option<Date> {
        let step = |day: &Date| if direction == Direction::Forward { day.tomorrow() } else { day.yesterday() }.ok();
        std::iter::successors(Some(from), step).take(LONGEST_SEARCH_DAYS).find(|day| self.fires_on(*day))
    }

    fn fires_on(&self, date: Date) -> bool {
        let (year, month, day) = (date.year().into(), date.month() as u32, date.day() as u32);
        if !self.months.pattern.month_match(month).unwrap_or(false) {
            return false;
        }
        let weekday = Weekday::from_days_from_sunday(date.weekday().to_sunday_zero_offset() as u32);
        let matches = |field: &Option<croner::Cron>| {
            field.as_ref().is_some_and(|field| field.pattern.day_match(year, month, day, weekday).unwrap_or(false))
        };
        let before_last =
            |n: &u16| date.checked_add(i32::from(*n).days()).is_ok_and(|end| end.day() == end.days_in_month());
        let by_day = matches(&self.days) || self.days_before_last.iter().any(before_last);
        if self.either_day { by_day || matches(&self.weekdays) } else { by_day && matches(&self.weekdays) }
    }
}

fn parse_fields(six_fields: &str) -> Result<croner::Cron, String> {
    CronParser::builder().sloppy_ranges(true).build().parse(six_fields).map_err(|error| error.to_string())
}

/// Parses one field with all others left open, so that an error can name it.
fn parse_field(index: usize, field: &str) -> Result<croner::Cron, String> {
    const NAMES: [&str; 6] =
        ["second (0-59)", "minute (0-59)", "hour (0-23)", "day of month (1-31)", "month (1-12)", "day of week (0-7)"];
    let mut fields = ["*"; 6];
    fields[index] = field;
    let parsed = if field.is_empty() { Err("it is empty".into()) } else { parse_fields(&fields.join(" ")) };
    parsed.map_err(|cause| {
        format!("{field:?} is not a valid {}: {}", NAMES[index], cause.replace('\'', "`").escape_debug())
    })
}

/// The entries of a field, with `names` numbered from 1 and numbers spelled the way `croner` takes them.
fn entries(field: &str, names: &[&str]) -> Vec<String> {
    let numbered = names.iter().zip(1..).fold(field.to_owned(), |field, (name, n)| field.replace(name, &n.to_string()));
    let respell = |entry: &str| {
        let unsigned: String =
            entry.split_inclusive(['-', '/', '#']).map(|n| n.strip_prefix('+').unwrap_or(n)).collect();
        match unsigned.split_once('/') {
            Some((range, step)) if step.parse::<u32>().is_ok_and(|step| step > 60) => format!("{range}/60"),
            _ => unsigned,
        }
    };
    numbered.split(',').map(respell).collect()
}

/// Spring's week runs from Monday (1) to Sunday (7), except that a range which starts on Sunday starts at 0.
/// `SUN-SUN` is the whole week in older Springs and one day in newer ones; the whole week has the ticks of both.
fn spring_weekdays(field: &str) -> Vec<String> {
    let respell = |entry: String| {
        if let Some((start, end)) = entry.split_once('-') {
            return if start.parse() == Ok(7) { format!("0-{end}") } else { entry };
        }
        match entry.split_once('/') {
            Some(("*", step)) => format!("1-7/{step}"),
            Some((start, step)) => format!("{start}-7/{step}"),
            None => entry,
        }
    };
    // Spring accepts a sixth Friday, which never comes.
    let can_come = |entry: &String| !entry.split_once('#').is_some_and(|(_, n)| n.parse::<u32>().is_ok_and(|n| n > 5));
    entries(field, &WEEKDAYS).into_iter().filter(can_come).map(respell).collect()
}
