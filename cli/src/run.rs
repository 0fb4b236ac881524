//! `onelock run`: a command that lives no longer than its lease.

use std::io;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use onelock::blocking::Cancel;
use onelock::host::{self, Grant, block_on};
use onelock::{Client, Event, EventFilter, EventKind, Events, LeaseHandle, Outcome};

use crate::args::{Connection, Run};
use crate::os::Job;
use crate::waiting::WaitingLine;
use crate::{Failure, LOST, json, text};

/// Why the supervising loop should look again.
pub enum Wake {
    /// A signal to pass on to the command.
    Signal(i32),
    /// The command or the lease may have ended.
    Change,
}

pub fn run(connection: &Connection, run: Run) -> Result<i32, Failure> {
    let (client, cancel) = (connection.client()?, Cancel::new());
    let (wake, wakes) = mpsc::channel();
    let mut job = Job::new(run.grace, wake.clone(), cancel.clone())?;
    let _log = Log::start(&client, run.verbose);

    // A signal that comes with the grant drops it, which leaves its tick to another server.
    let Some(taken) = cancel.run(take(&client, &run)).filter(|_| !cancel.is_cancelled()) else {
        let signal = wakes.iter().find_map(|wake| if let Wake::Signal(signal) = wake { Some(signal) } else { None });
        return Ok(128 + signal.unwrap_or_default());
    };
    let Some(lease) = taken?.and_then(Grant::accept_owned) else { return Ok(0) };
    lease.on_lost(move |_| drop(wake.send(Wake::Change)));

    let ended = supervise(&mut job, &run, &lease, &wakes);
    drop(job);
    let released = block_on(lease.finish(if matches!(ended, Ok(0)) { Outcome::Succeeded } else { Outcome::Failed }));
    let status = ended?;
    released?;
    Ok(status)
}

async fn take(client: &Client, run: &Run) -> onelock::Result<Option<Grant>> {
    let way = run.way()?;
    let _line = WaitingLine::show(client, &run.name);
    host::take(client, &run.name, &way, &run.lock.options).await
}

fn command(run: &Run, lease: &LeaseHandle) -> Command {
    let mut command = Command::new(&run.command[0]);
    command.args(&run.command[1..]).env("ONELOCK_TOKEN", lease.token()).env("ONELOCK_FENCE", lease.fence().to_string());
    match lease.tick() {
        Some(tick) => command.env("ONELOCK_TICK", json::timestamp(tick)),
        None => command.env_remove("ONELOCK_TICK"),
    };
    command
}

/// Runs the command to its end, or to the lease's.
fn supervise(job: &mut Job, run: &Run, lease: &LeaseHandle, wakes: &Receiver<Wake>) -> Result<i32, Failure> {
    let pause = |job: &mut Job, longest| {
        if let Ok(Wake::Signal(signal)) = wakes.recv_timeout(longest) {
            job.signal(signal);
        }
    };
    let mut deadline = Instant::now() + lease.remaining();
    lease.check()?;
    job.spawn(command(run, lease), deadline).map_err(|error| {
        let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        Failure(status, format!("cannot run {:?}: {error}", run.command[0]))
    })?;

    loop {
        let status = job.status();
        let (now, remaining) = (Instant::now(), lease.remaining());
        job.allow_until(now + remaining);
        // If the old deadline passed before the job got the new one it is being stopped, whatever was renewed since.
        if remaining.is_zero() || Instant::now() >= deadline {
            break;
        }
        if let Some(status) = status {
            return Ok(status);
        }
        deadline = now + remaining;
        pause(job, remaining / 4);
    }

    job.terminate();
    let stopping = Instant::now();
    while !job.is_gone() && stopping.elapsed() < run.grace {
        pause(job, Duration::from_millis(10));
    }
    job.kill();
    let cause = match lease.check() {
        Err(lost) => lost.to_string(),
        Ok(()) => format!("the lease on {:?} was not confirmed by its deadline", run.name),
    };
    Err(Failure(LOST, format!("{cause}; the command was stopped")))
}

/// Prints the client's events until it is dropped.
struct Log(Events, Option<thread::JoinHandle<()>>);

impl Log {
    fn start(client: &Client, verbose: bool) -> Self {
        let events = client.events(if verbose { EventFilter::All } else { EventFilter::Warnings });
        let stream = events.clone();
        let printer = thread::spawn(move || {
            while let Some(Event { kind, message, .. }) = block_on(stream.next()) {
                // A loss is reported once, with the exit status.
                if kind != EventKind::Lost {
                    text::complain(&message);
                }
            }
        });
        Self(events, Some(printer))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.0.close();
        self.1.take().map(thread::JoinHandle::join);
    }
}
