//! Checks that Redis keeps a lock for as long as its lease says, over a connection that no fault touches.

use std::time::Duration;

use onelock::LeaseHandle;
use onelock_tests::history::now;
use redis::{Commands, Connection, RedisResult};

use crate::cast::Act;

pub struct Server {
    client: redis::Client,
    act: Act,
    /// The connection, and the key of the ledger once that has been found.
    open: Option<(Connection, Option<String>)>,
}

/// What Redis had for a lease at one instant. The times count from before it was asked.
#[derive(Debug)]
pub struct Backing {
    pub value: Option<String>,
    lock_kept: Duration,
    entry_kept: Duration,
}

impl Server {
    pub fn new(port: &str) -> Self {
        Self { client: redis::Client::open(format!("redis://127.0.0.1:{port}")).unwrap(), act: Act::Sound, open: None }
    }

    pub fn read(&mut self, name: &str, has_ledger: bool, act: Act) -> RedisResult<Backing> {
        let before = now();
        // The server may have restarted in between.
        if std::mem::replace(&mut self.act, act) != act {
            self.open = None;
        }
        let (connection, ledger) = match &mut self.open {
            Some(open) => open,
            None => self.open.insert((self.client.get_connection()?, None)),
        };
        if has_ledger && ledger.is_none() {
            *ledger = connection.keys::<_, Vec<String>>("onelock:{*}:ledger")?.pop();
        }
        let (value, pttl): (Option<String>, i64) = redis::pipe().atomic().get(name).pttl(name).query(connection)?;
        let (expiry, (seconds, micros)): (Option<u64>, (u64, u64)) = match ledger {
            Some(ledger) => redis::pipe().zscore(&*ledger, format!("n {name}")).cmd("TIME").query(connection)?,
            None => Default::default(),
        };
        let entry = Duration::from_micros(expiry.unwrap_or(0).saturating_sub(seconds * 1_000_000 + micros));
        let passed = Duration::from_nanos(now() - before);
        let lock_kept = Duration::from_millis(pttl.max(0) as u64 + 1) + passed;
        Ok(Backing { value, lock_kept, entry_kept: entry + passed })
    }
}

impl Backing {
    pub fn has_lock(&self, lease: &LeaseHandle, promised: Duration) -> bool {
        let ours = self.value.as_deref().is_some_and(|value| value == lease.token() || value == "onelock:revoked");
        ours && self.lock_kept >= promised
    }

    pub fn has_entry(&self, promised: Duration) -> bool {
        self.entry_kept >= promised
    }
}
