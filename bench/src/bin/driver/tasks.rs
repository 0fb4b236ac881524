//! Async callers, as tasks of a current-thread tokio runtime.

use std::time::Instant;

use onelock::{Client, LeaseHandle, LockOptions};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

use crate::{Case, Result, Setup, floor};

enum Caller {
    Floor(TcpStream, [floor::Exchange; 2]),
    Onelock(Client, String, LockOptions),
}

struct Tasks<'a> {
    runtime: &'a Runtime,
    callers: Vec<Caller>,
}

pub fn open<'a>(runtime: &'a Runtime, setup: &Setup) -> Result<Box<dyn Case + 'a>> {
    let _inside = runtime.enter();
    let callers = match setup.library {
        "floor" => setup.names.iter().map(|name| bare(setup.url, name)).collect::<Result<_>>()?,
        "onelock" | "onelock-no-wait" => {
            let client = Client::with_options(setup.url, setup.client_options())?;
            setup.names.iter().map(|name| Caller::Onelock(client.clone(), name.clone(), setup.lock_options())).collect()
        }
        other => return Err(format!("unknown library {other:?}").into()),
    };
    Ok(Box::new(Tasks { runtime, callers }))
}

fn bare(url: &str, name: &str) -> Result<Caller> {
    let socket = floor::connect(url)?;
    socket.set_nonblocking(true)?;
    Ok(Caller::Floor(TcpStream::from_std(socket)?, floor::exchanges(name)?))
}

impl Caller {
    async fn cycle(&mut self) -> Result<()> {
        match self {
            Self::Onelock(client, name, options) => client.acquire(name, options).await?.release().await?,
            Self::Floor(socket, exchanges) => {
                let mut reply = [0; 256];
                for (request, expected) in exchanges {
                    socket.write_all(request).await?;
                    let length = socket.read(&mut reply).await?;
                    floor::expect(expected, &reply[..length])?;
                }
            }
        }
        Ok(())
    }

    async fn repeat(mut self, end: Instant) -> Result<(Self, u64)> {
        let mut count = 0;
        while count == 0 || Instant::now() < end {
            self.cycle().await?;
            count += 1;
        }
        Ok((self, count))
    }
}

impl Case for Tasks<'_> {
    fn repeat(&mut self, end: Instant) -> Result<u64> {
        self.runtime.block_on(async {
            let tasks: JoinSet<_> = self.callers.drain(..).map(|caller| caller.repeat(end)).collect();
            let mut total = 0;
            for finished in tasks.join_all().await {
                let (caller, count) = finished?;
                self.callers.push(caller);
                total += count;
            }
            Ok(total)
        })
    }
}

/// Takes `count` locks with the default options, 64 at a time, and leaves them renewing.
pub async fn acquire_many(client: &Client, name: &str, count: usize) -> Result<Vec<LeaseHandle>> {
    let mut leases = Vec::with_capacity(count);
    while leases.len() < count {
        let batch: JoinSet<_> = (leases.len()..count.min(leases.len() + 64))
            .map(|serial| (client.clone(), format!("{name}:{serial}")))
            .map(|(client, name)| async move { client.acquire(&name, &LockOptions::new()).await })
            .collect();
        for lease in batch.join_all().await {
            leases.push(lease?.detach());
        }
    }
    Ok(leases)
}
