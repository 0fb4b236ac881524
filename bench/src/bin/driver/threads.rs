//! Blocking callers, one on each thread.

use std::io::{Read, Write};
use std::thread;
use std::time::{Duration, Instant};

use onelock::Schedule;
use onelock::blocking::Client;

use crate::by_hand::ByHand;
use crate::usage::ensure;
use crate::{Case, Result, Setup, floor};

const MINUTE: Duration = Duration::from_secs(60);

type Cycle = Box<dyn FnMut() -> Result<()> + Send>;

struct Threads {
    cycles: Vec<Cycle>,
    client: Option<Client>,
    _listener: Option<onelock::Subscription>,
}

pub fn open(setup: &Setup) -> Result<Box<dyn Case>> {
    if !setup.library.starts_with("onelock") {
        let connect = if setup.library == "floor" { bare } else { by_hand };
        let cycles = setup.names.iter().map(|name| connect(setup.url, name)).collect::<Result<_>>()?;
        return Ok(Box::new(Threads { cycles, client: None, _listener: None }));
    }
    let client = Client::with_options(setup.url, setup.client_options())?;
    let _listener = (setup.library == "onelock-listener").then(|| client.as_async().on_event(drop));
    let cycles = setup.names.iter().map(|name| cycle(setup, client.clone(), name.clone())).collect::<Result<_>>()?;
    Ok(Box::new(Threads { cycles, client: Some(client), _listener }))
}

fn bare(url: &str, name: &str) -> Result<Cycle> {
    let (mut socket, exchanges) = (floor::connect(url)?, floor::exchanges(name)?);
    Ok(Box::new(move || {
        let mut reply = [0; 256];
        for (request, expected) in &exchanges {
            socket.write_all(request)?;
            let length = socket.read(&mut reply)?;
            floor::expect(expected, &reply[..length])?;
        }
        Ok(())
    }))
}

fn by_hand(url: &str, name: &str) -> Result<Cycle> {
    let mut caller = ByHand::connect(url, name)?;
    Ok(Box::new(move || caller.cycle()))
}

fn cycle(setup: &Setup, client: Client, name: String) -> Result<Cycle> {
    let options = setup.lock_options();
    Ok(match setup.library {
        "onelock" | "onelock-no-wait" | "onelock-listener" => {
            Box::new(move || Ok(client.acquire(&name, &options)?.release()?))
        }
        "onelock-by-token" => Box::new(move || {
            let lease = client.acquire(&name, &options)?;
            ensure(client.is_held(&name, lease.token())?)?;
            ensure(client.extend(&name, lease.token(), MINUTE)?)?;
            ensure(client.release(&name, lease.token())?)
        }),
        "onelock-once-run" => {
            let (schedule, mut serial) = (Schedule::every(MINUTE)?, 0);
            Box::new(move || {
                serial += 1;
                let lease = client.claim_tick(&format!("{name}:{serial}"), &schedule, &options)?;
                Ok(lease.ok_or("a fresh tick was skipped")?.release()?)
            })
        }
        "onelock-once-skip" => {
            let schedule = Schedule::cron("* * * * *")?;
            Box::new(move || Ok(client.claim_tick(&name, &schedule, &options).map(drop)?))
        }
        other => return Err(format!("unknown library {other:?}").into()),
    })
}

fn repeat(cycle: &mut Cycle, end: Instant) -> Result<u64> {
    let mut count = 0;
    while count == 0 || Instant::now() < end {
        cycle()?;
        count += 1;
    }
    Ok(count)
}

impl Case for Threads {
    fn repeat(&mut self, end: Instant) -> Result<u64> {
        let (first, others) = self.cycles.split_first_mut().ok_or("no callers")?;
        thread::scope(|scope| {
            let others: Vec<_> = others.iter_mut().map(|cycle| scope.spawn(move || repeat(cycle, end))).collect();
            let count = repeat(first, end)?;
            others.into_iter().try_fold(count, |sum, other| Ok(sum + other.join().map_err(|_| "a caller panicked")??))
        })
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Some(client) = &self.client {
            client.close();
        }
    }
}
