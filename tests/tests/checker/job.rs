//! The schedule of a seed's job, and what it promises.

/// Times are in milliseconds.
#[derive(Clone, Copy, Debug)]
pub enum Job {
    /// The caller supplies each multiple of this time.
    Tick(u64),
    /// Each second, or each minute.
    Cron(u64),
    Every(u64),
    Delay(u64),
}

/// One run of a job, in epoch milliseconds.
#[derive(Debug)]
pub struct Run {
    pub name: String,
    pub fence: u64,
    pub tick: u64,
    /// It had been granted by then.
    pub start: u64,
    /// It had not ended by then.
    pub end: u64,
}

impl Job {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Tick(_) => "tick",
            Self::Cron(_) => "cron",
            Self::Every(_) => "every",
            Self::Delay(_) => "delay",
        }
    }

    /// The schedule as `peer` reads it.
    pub fn argument(self) -> String {
        match self {
            Self::Tick(period) => format!("ticks={period}"),
            Self::Cron(1000) => "cron=* * * * * *".into(),
            Self::Cron(_) => "cron=* * * * *".into(),
            Self::Every(time) | Self::Delay(time) => format!("{}={time}", self.kind()),
        }
    }

    /// One line for each run that the schedule did not allow.
    pub fn violations(self, runs: &mut [Run]) -> Vec<String> {
        runs.sort_by(|a, b| (&a.name, a.fence).cmp(&(&b.name, b.fence)));
        let undue = runs.iter().filter(|run| !self.is_due(run)).map(|run| format!("not due: {run:?}"));
        let hasty = runs.windows(2).filter(|pair| pair[0].name == pair[1].name && pair[1].tick < self.next(&pair[0]));
        undue.chain(hasty.map(|pair| format!("ran twice or too soon: {pair:?}"))).collect()
    }

    fn is_due(self, run: &Run) -> bool {
        match self {
            Self::Tick(period) | Self::Cron(period) => run.tick.is_multiple_of(period),
            // A call that is up to a tenth of a period early counts.
            Self::Every(period) => run.tick <= run.start + period.div_ceil(10),
            Self::Delay(_) => run.tick <= run.start,
        }
    }

    /// The earliest tick that may follow `last`.
    fn next(self, last: &Run) -> u64 {
        match self {
            Self::Tick(period) | Self::Cron(period) | Self::Every(period) => last.tick + period,
            Self::Delay(gap) => last.end.max(last.tick) + gap,
        }
    }
}
