//! The line on a terminal that says who holds the lock while `run` waits.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use onelock::Client;
use onelock::host::block_on;

use crate::text::printable;

const CLEAR: &str = "\r\x1b[K";

/// Shows the line until it is dropped.
pub struct WaitingLine(Arc<Mutex<State>>);

#[derive(PartialEq)]
enum State {
    Blank,
    Shown,
    Done,
}

impl WaitingLine {
    pub fn show(client: &Client, name: &str) -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let line = Self(Arc::new(Mutex::new(State::Blank)));
        let (client, name, state) = (client.clone(), name.to_owned(), line.0.clone());
        // Never joined, so that a slow answer cannot delay the command.
        thread::spawn(move || {
            thread::sleep(Duration::from_millis(200));
            while state.lock().is_ok_and(|state| *state != State::Done) {
                if let Some(holder) = block_on(client.inspect(&name)).ok().and_then(|lock| lock.holder)
                    && let Ok(mut state) = state.lock()
                    && *state != State::Done
                {
                    let text = printable(&format!("waiting for {name:?}, held by {holder}"));
                    // Wrapping is off meanwhile, because only one row can be cleared again.
                    let _ = io::stderr().write_all(format!("{CLEAR}\x1b[?7l{text}\x1b[?7h").as_bytes());
                    *state = State::Shown;
                }
                thread::sleep(Duration::from_secs(1));
            }
        });
        Some(line)
    }
}

impl Drop for WaitingLine {
    fn drop(&mut self) {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *state == State::Shown {
            let _ = io::stderr().write_all(CLEAR.as_bytes());
        }
        *state = State::Done;
    }
}
