//! A distributed lock on Redis: fair, fenced, renewed while its holder lives, and able to run a job once per tick.
//!
//! ```no_run
//! use onelock::{LockOptions, blocking::Client};
//!
//! let locks = Client::new("redis://localhost:6379")?;
//! let lease = locks.acquire("order:42", &LockOptions::new())?;
//! println!("working under fence {}", lease.fence());
//! lease.release()?;
//! # Ok::<(), onelock::Error>(())
//! ```
//!
//! [`Client`] is async and runs under any executor. [`blocking::Client`] mirrors it.

#![warn(missing_docs)]

pub mod blocking;
pub mod host;

mod acquire;
mod address;
mod attempt;
mod by_token;
mod claim;
mod client;
mod clock;
mod config;
mod cron;
mod engine;
mod error;
mod events;
mod exit;
mod id;
mod io;
mod keys;
mod lease;
mod operate;
mod options;
mod os;
mod removal;
mod schedule;
mod scope;
mod scripts;
mod stats;
mod sync;
mod terms;
mod tick;
mod topology;
mod transport;
mod waiters;
mod words;

pub use client::Client;
pub use error::{Error, ErrorKind, LossReason, Result};
pub use events::{Event, EventFilter, EventKind, Events, Subscription};
pub use lease::{Lease, LeaseHandle};
pub use operate::{Finding, Holder, HolderState, LockInfo, Outcome, Run, Severity};
pub use options::{ClientOptions, FOREVER, LockOptions, Pem, ScheduleOptions};
pub use schedule::Schedule;
pub use scope::current_lease;
pub use stats::Stats;
