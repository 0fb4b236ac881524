use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use onelock_testbed::{Process, wait_for};
use onelock_tests::history::{History, Interval};

/// A lock, and how the workers use it.
pub struct Lane {
    pub name: &'static str,
    pub ttl_ms: u32,
    pub hold_ms: u32,
}

/// What all workers of a run have reported.
#[derive(Default)]
pub struct Reports {
    pub history: History,
    /// When the latest grant began, by lock and by worker.
    pub latest: Mutex<BTreeMap<String, u64>>,
    /// How often each error was printed.
    pub errors: Mutex<BTreeMap<String, usize>>,
}

/// A process that runs `contend`.
pub struct Worker {
    pub label: String,
    pub lane: &'static Lane,
    pub process: Process,
    program: PathBuf,
    url: String,
    reader: JoinHandle<()>,
}

/// Starts a worker program, and gives the lines that it prints.
pub fn spawn(program: &Path, args: &[&str]) -> (Process, Lines<BufReader<ChildStdout>>) {
    let mut command = Command::new(program);
    // Each fault makes the workers log warnings, which would bury the report.
    let log = if std::env::var_os("FAULTS_VERBOSE").is_some() { Stdio::inherit() } else { Stdio::null() };
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
    let mut process = Process::spawn(&mut command).unwrap_or_else(|error| panic!("{}: {error}", program.display()));
    let output = process.child().stdout.take().expect("a pipe");
    (process, BufReader::new(output).lines())
}

impl Worker {
    pub fn start(program: &Path, url: &str, lane: &'static Lane, reports: &Arc<Reports>) -> Self {
        let label = format!("{} on {}", program.file_name().unwrap_or_default().display(), lane.name);
        let (process, lines) =
            spawn(program, &["contend", url, lane.name, &lane.ttl_ms.to_string(), &lane.hold_ms.to_string()]);
        let (reports, holder) = (reports.clone(), label.clone());
        let reader =
            thread::spawn(move || lines.map_while(Result::ok).for_each(|line| reports.add(lane, &holder, line)));
        Self { label, lane, process, program: program.into(), url: url.into(), reader }
    }

    /// Kills the process and starts another.
    pub fn replace(&mut self, reports: &Arc<Reports>) {
        let status = self.process.child().try_wait().expect("a child");
        assert!(status.is_none(), "{} ended by itself: {status:?}", self.label);
        *self = Self::start(&self.program, &self.url, self.lane, reports);
    }

    pub fn ask_to_stop(&mut self) {
        self.process.child().stdin = None;
    }

    /// Waits for the end, and describes it if it was a bad one.
    pub fn join(mut self) -> Option<String> {
        let status = wait_for(&format!("{} to exit", self.label), || self.process.child().try_wait().expect("a child"));
        self.reader.join().expect("the reader");
        (!status.success()).then(|| format!("{} ended with {status}", self.label))
    }
}

impl Reports {
    fn add(&self, lane: &Lane, holder: &str, line: String) {
        if let Some(interval) = Interval::parse(lane.name, holder, &line) {
            self.latest.lock().unwrap().extend([lane.name, holder].map(|key| (key.to_owned(), interval.start)));
            self.history.record(interval);
        } else if line != "ready" {
            *self.errors.lock().unwrap().entry(line).or_default() += 1;
        }
    }

    /// Whether this lock or worker has had a grant since `moment`.
    pub fn granted_since(&self, key: &str, moment: u64) -> bool {
        self.latest.lock().unwrap().get(key).is_some_and(|&start| start > moment)
    }
}
